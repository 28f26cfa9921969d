#pragma once

#include "control/editor.h"
#include "stager/land/lfs.h"
#include "stager/land/staged_checkout.h"

// Makes the commit of `land -m` in the stage too, so that the agent continues from it; and takes it back.
namespace stage::stager {

// Moves the branch that the view is on, or its detached HEAD, to `commit` and edits its index, in one transaction. The
// work-tree files stay. Objects that only the checkout's scratch repository has are staged too. Throws ConcurrentChange
// if git has been used in the view since `checkout` was read.
RefUpdate commit_in_stage(StagedCheckout& checkout, const std::string& commit, const IndexEntries& index_edits,
                          const LfsFiles& lfs_files, control::Editor& editor);

// Does what `git reset HEAD~` would in the view. If the stage has moved on from that commit, it does nothing and
// returns false.
bool take_back_commit(StagedCheckout& checkout, const RefUpdate& made, control::Editor& editor);

}  // namespace stage::stager
