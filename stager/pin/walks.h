#pragma once

#include <memory>
#include <vector>

#include "stager/pin/pinned_checkout.h"

// The two ways to fill a draft with a work tree. Each gives the checkouts that it met, the outermost first.
namespace stage::stager {

using PinnedCheckouts = std::vector<std::unique_ptr<PinnedCheckout>>;

// Adds the files of a commit and of its submodules.
PinnedCheckouts add_commit(RealFiles& files, GitCopies& copies, const std::string& commit);
// Gives a checkout from add_commit() the index of its commit, and removes any merge or rebase that the user has under
// way.
void write_clean_checkout(PinnedCheckout& checkout, BaseDraft& draft);

// Adds all that the workspace has now and git does not ignore.
PinnedCheckouts add_present(RealFiles& files, GitCopies& copies);

}  // namespace stage::stager
