#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stage {

// Rows of printable text, lined up. Empty columns take no room, and a very wide cell sticks out instead of widening
// its column. `alignments` has '>' for each column that is to be flush right.
std::string columns(const std::vector<std::vector<std::string>>& rows, std::string_view indent = {},
                    std::string_view alignments = {});

// Replaces the middle of a text that is too long with "...", since both the start and the end of a path identify it.
std::string shortened(std::string text, size_t longest);

}  // namespace stage
