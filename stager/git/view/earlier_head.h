#pragma once

#include "stager/git/view/files.h"
#include "stager/git/view/moment.h"

namespace stage::stager {

// For an index that was staged without its HEAD and branch, as the first release did: corrects `moment` to where they
// were when the stage took the index over, as far as the workspace's reflog tells.
void recover_earlier_head(MountedGitFiles& files, const CheckoutPaths& checkout, Moment& moment);

}  // namespace stage::stager
