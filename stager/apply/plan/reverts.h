#pragma once

#include "stager/apply/plan/targets.h"

// In a held checkout the user's later commits look like uncommitted edits, so the agent's `git stash -u` or `git reset
// --hard` takes them out of the files. By its base that is a change like any other, and would be applied as one.
namespace stage::stager {

// Sets `revert` for the targets of the workspace volume that lose what the user has committed since a checkout in
// `git_volume` was held. Runs git only if the user has moved such a checkout; where that fails, it sets none.
void mark_reverts(Targets& work_tree, const layer::Snapshot& git_volume);

}  // namespace stage::stager
