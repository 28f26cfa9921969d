#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stage::stager {

// The paths in a real work tree's index, from its top, sorted and each once. Nothing if the index is of a kind that
// neither libgit2 nor the user's git can read.
std::optional<std::vector<std::string>> tracked_paths(const std::string& top, const std::string& git_directory);

}  // namespace stage::stager
