#pragma once

#include <vector>

#include "stager/apply/plan/git_groups.h"
#include "stager/changes/merge.h"
#include "stager/git/outcome.h"

namespace stage::stager {

struct GitResolution {
  Decisions decisions;
  std::vector<GitOutcome> outcomes;  // one for each repository about which there is something to tell the user
};

// The last step in planning an apply. The other targets must be resolved without a conflict, and the user must have
// chosen among them. Unselects each group that can no longer be applied whole, and resolves what is left in git
// directories. Where git needs a file that the stage has not changed, such as a merged ref, it adds a target.
GitResolution resolve_git(GitGroups& groups, Decisions decisions, OnConflict on_conflict);

// A held checkout has copies of HEAD, its branch and the index even if the stage has not changed them. Those no-op
// entries leave the stage if the rest of their repository's state does, and only then.
NoOpVerdicts no_ops_of_repositories(const GitGroups& groups, const Targets& targets, const TargetSet& selected);

}  // namespace stage::stager
