#pragma once

#include "stager/apply/plan/git_groups.h"
#include "stager/git/outcome.h"

// The files in a work tree that belong with the stage's HEAD and index. Their targets are resolved already.
namespace stage::stager {

IndexedFiles indexed_files(const StagedRepository& repository, const Checkout& checkout, const GitGroups& groups,
                           const Decisions& decisions);

// The stage ran `git switch old`, and the user's checkout stays on main. The files that only that switch has changed
// are no work of the stage's, and the user's next commit would take them for a revert. This leaves them as the
// workspace has them, and returns true if there were any.
bool leave_switched_files(StagedRepository& repository, const RefMerge::Fate& fate, const GitGroups& groups,
                          Decisions& decisions);

}  // namespace stage::stager
