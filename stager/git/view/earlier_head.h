#pragma once

#include "stager/git/view/files.h"
#include "stager/git/view/moment.h"

namespace stage::stager {

// Finds the HEAD and branch that go with an index which was staged without them, as the first release did. It sets them
// in `moment` to their values when the stage first changed the index, as far as the workspace's reflog tells.
void recover_earlier_head(MountedGitFiles& files, const CheckoutPaths& checkout, Moment& moment);

}  // namespace stage::stager
