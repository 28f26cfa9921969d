#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/stage.h"

namespace stage::stager {

// For `rm`: checks that the workspace's repository has all of the stage's commits and all that its view shows. If so,
// returns what would still be lost, which is git-ignored files and git's configuration, with a directory as one path.
// Returns nullopt if the stage holds any other work.
std::optional<std::vector<std::string>> leftovers_if_landed(const store::Stage& stage);

// Returns the workspace's branch on which the commits of the view's HEAD have landed, if they all have.
std::optional<std::string> branch_landed_on(const store::Stage& stage);

// True if a live stage holds commits and the workspace's HEAD has since moved elsewhere. It is true only once for each
// stage, so that the advice is given once.
bool is_first_drift(const store::Stage& stage);

}  // namespace stage::stager
