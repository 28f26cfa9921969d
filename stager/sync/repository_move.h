#pragma once

#include "stager/sync/git_move.h"

namespace stage::stager {

// True if `name`, relative to the git directory, is a file that holds refs, or the HEAD or index of that checkout.
bool holds_refs_or_index(std::string_view name, std::string_view checkout);

// Replays one repository's commits, and adds to `move` the files that give the new base the stage's refs and index.
void move_repository(const layer::Snapshot& old, BaseDraft& draft, const layer::PinnedRepository& next,
                     const SyncOptions& options, GitMove& move, SyncReport& report);

}  // namespace stage::stager
