#pragma once

#include <vector>

#include "stager/apply/plan/git_groups.h"
#include "stager/changes/merge.h"
#include "stager/git/outcome.h"

namespace stage::stager {

// True for a target that resolve_git() sees to, and that the caller leaves unresolved.
bool is_resolved_with_git(const Target& target, const GitGroups& groups);

// The last step in planning an apply, once the other targets are resolved without a conflict and the user has chosen
// among them. Unselects each group that can no longer go whole, and resolves what is left in git directories. Gives an
// outcome for each repository of which there is something to tell.
std::vector<GitOutcome> resolve_git(GitGroups& groups, OnConflict on_conflict);

// The copies of HEAD, a branch and an index that a stage holds though it has not changed them are idle. This has them
// leave the stage if their repository's state does, and only then.
void settle_idle_with_git(GitGroups& groups);

}  // namespace stage::stager
