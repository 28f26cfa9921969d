#pragma once

#include <string>
#include <vector>

#include "stager/apply/plan/targets.h"

namespace stage::stager {

// Resolves the selected targets that are is_in_git_unit(), and adds those that git then needs. No commit of either side
// is lost: where both have moved a ref, the user's stays and the stage's goes under refs/stage/. Adds a note for each.
// Refs in a reftable cannot be parted, so there it throws an Error with the exit code of a conflict.
void resolve_git_units(Targets& targets, std::vector<std::string>& notes);

// True for what is merged in git's terms and so never conflicts: all but the guarded paths, the configuration and the
// hooks of a git directory that both sides have.
bool is_in_git_unit(const Target& target, const layer::Snapshot& snapshot);

}  // namespace stage::stager
