#include "base/columns.h"

#include <algorithm>

namespace stage {
namespace {

constexpr size_t kWidestColumn = 48;

// Counts UTF-8 characters, and leaves out colour codes.
size_t width_of(std::string_view text) {
  size_t width = 0;
  bool in_code = false;
  for (const char byte : text) {
    if (in_code || byte == '\x1b') {
      in_code = byte != 'm';
    } else if ((byte & 0xc0) != 0x80) {
      ++width;
    }
  }
  return width;
}

}  // namespace

std::string columns(const std::vector<std::vector<std::string>>& rows, std::string_view indent,
                    std::string_view alignments) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t at = 0; at < row.size(); ++at) {
      const size_t width = width_of(row[at]);
      widths[at] = std::max(widths[at], width <= kWidestColumn ? width : 1);
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t at = 0; at < row.size(); ++at) {
      if (widths[at] == 0) continue;
      const size_t padding = widths[at] - std::min(widths[at], width_of(row[at]));
      const bool flush_right = at < alignments.size() && alignments[at] == '>';
      line.append(flush_right ? padding : 0, ' ').append(row[at]).append(flush_right ? 2 : padding + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text.append(line).append("\n");
  }
  return text;
}

std::string shortened(std::string text, size_t longest) {
  if (text.size() <= longest) return text;
  const auto character_at = [&](size_t at) {
    while ((text[at] & 0xc0) == 0x80) --at;
    return at;
  };
  return text.substr(0, character_at(longest / 3)) + "..." +
         text.substr(character_at(text.size() - longest * 2 / 3 + 3));
}

}  // namespace stage
