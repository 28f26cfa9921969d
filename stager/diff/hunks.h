#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stage::stager {

struct Line {
  char sign = ' ';        // ' ', '-' or '+'
  std::string_view text;  // with its newline, unless it ends a file that has none
};

// A hunk of a diff. Its lines point into the two texts that were compared.
struct Hunk {
  size_t old_start = 0;  // how many lines come before it in each text
  size_t new_start = 0;
  std::string heading;  // the line that git takes for the enclosing function
  std::vector<Line> lines;

  size_t count(char sign) const;
};

struct HunkOptions {
  uint32_t context = 3;  // lines
  bool ignores_white_space = false;
  bool slides_to_indents = true;  // git's indent heuristic
};

// The hunks that `git diff` would give.
std::vector<Hunk> find_hunks(std::string_view before, std::string_view after, const HunkOptions& options = {});
// One hunk for each run of changed lines. Neighbours share the context between them.
std::vector<Hunk> split_hunk(const Hunk& hunk);
// Applies some of the hunks that were found for `before`. They must be in order.
std::string apply_hunks(std::string_view before, const std::vector<Hunk>& hunks);

}  // namespace stage::stager
