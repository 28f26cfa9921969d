#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "stager/diff/hunks.h"

namespace stage::stager {

// Reads the lines of a hunk that the user has edited, skipping "#" comments and the "@@" line. `text` must be empty or
// end with a newline, and the lines point into it. Nothing if a line starts with no sign.
std::optional<std::vector<Line>> parse_hunk_lines(std::string_view text);
// Whether the edited lines can stand in for the original ones: they start from the same old lines, and only the last
// line of their result lacks a newline.
bool can_replace(const std::vector<Line>& edited, const std::vector<Line>& original);

}  // namespace stage::stager
