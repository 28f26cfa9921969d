#pragma once

#include <string>
#include <vector>

namespace stage::stager {

// Returns the settings, such as "commit.gpgsign", that may make git sign by default in a workspace or one of its
// submodules. It runs no git.
std::vector<std::string> signing_settings(const std::string& workspace);

}  // namespace stage::stager
