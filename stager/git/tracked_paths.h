#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stage::stager {

// Returns the paths in a real work tree's index, relative to its top, sorted and without duplicates. Returns nullopt if
// the index cannot be read.
std::optional<std::vector<std::string>> tracked_paths(const std::string& top, const std::string& git_directory);

}  // namespace stage::stager
