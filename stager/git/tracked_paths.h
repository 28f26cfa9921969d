#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stage::stager {

// The paths in a real work tree's index, from its top, sorted and each once. Nothing if it cannot be read.
std::optional<std::vector<std::string>> tracked_paths(const std::string& top, const std::string& git_directory);

}  // namespace stage::stager
