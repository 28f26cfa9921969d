#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/stage.h"

namespace stage::stager {

// If the stage has landed, and the workspace's repository has all of its commits and all that it shows: what is left,
// which is git-ignored files and git's own configuration, each directory as one path. Nothing if it holds other work.
std::optional<std::vector<std::string>> leftovers_if_landed(const store::Stage& stage);

// The branch of the workspace's that the commits of the view's HEAD have landed on, if they all have.
std::optional<std::string> branch_landed_on(const store::Stage& stage);

// For a live stage. True, once in its life, if it holds commits and the workspace's HEAD has moved from under them.
bool is_first_drift(const store::Stage& stage);

}  // namespace stage::stager
