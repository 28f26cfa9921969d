#pragma once

#include "control/editor.h"
#include "stager/land/lfs.h"
#include "stager/land/staged_checkout.h"

// The commit that `land -m` makes in the stage, so that the agent goes on from it.
namespace stage::stager {

// Moves the branch that the view is on, or its detached HEAD, and changes its index, in one transaction. The files in
// the work tree stay. The objects that only the checkout's scratch repository has are staged with it. Throws Overtaken
// if git has been used in the view since the checkout was read.
RefUpdate commit_in_stage(StagedCheckout& checkout, const std::string& commit, const IndexEntries& index_edits,
                          const LfsFiles& lfs_files, control::Editor& editor);

// As `git reset HEAD~` in the view. Does nothing, and is false, if the stage has gone on from that commit.
bool take_back_commit(StagedCheckout& checkout, const RefUpdate& made, control::Editor& editor);

}  // namespace stage::stager
