#pragma once

#include <string>
#include <vector>

namespace stage::stager {

// The settings, such as "commit.gpgsign", by which git would or might sign in a workspace or one of its submodules
// without being asked to. It runs no git.
std::vector<std::string> signing_settings(const std::string& workspace);

}  // namespace stage::stager
