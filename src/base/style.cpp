#include "base/style.h"

#include <fmt/core.h>

#include "base/text.h"

namespace stage {

std::string styled(Style style, std::string_view text, bool wants_color) {
  return wants_color ? fmt::format("\x1b[{}m{}\x1b[m", static_cast<int>(style), text) : std::string(text);
}

std::string printable_lines(std::string_view bytes) {
  std::string text;
  for (;;) {
    const size_t end = bytes.find_first_of("\n\t");
    text += printable(bytes.substr(0, end));
    if (end == std::string_view::npos) return text;
    text += bytes[end];
    bytes.remove_prefix(end + 1);
  }
}

}  // namespace stage
