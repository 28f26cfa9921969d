#pragma once

#include "stager/apply/plan/git_groups.h"
#include "stager/git/ref_merge.h"

namespace stage::stager {

// The stage ran `git switch old`, and the user's checkout stays on main. The files that only that switch has changed
// are no work of the stage's, and the user's next commit would take them for a revert. This leaves them as the
// workspace has them, and returns true if there were any.
bool leave_switched_files(StagedRepository& repository, const RefMerge::Fate& fate, const GitGroups& groups);

}  // namespace stage::stager
