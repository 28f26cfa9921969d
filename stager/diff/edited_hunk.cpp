#include "stager/diff/edited_hunk.h"

#include <algorithm>

namespace stage::stager {
namespace {

std::vector<std::string_view> all_but(char sign, const std::vector<Line>& lines) {
  std::vector<std::string_view> texts;
  for (const Line& line : lines) {
    if (line.sign != sign) texts.push_back(line.text);
  }
  return texts;
}

}  // namespace

std::optional<std::vector<Line>> parse_hunk_lines(std::string_view text) {
  std::vector<Line> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    text.remove_prefix(line.size());
    if (line == "\n" || line == "\r\n") {
      lines.push_back({' ', line});  // An empty context line, whose leading space the editor has stripped.
    } else if (line[0] == ' ' || line[0] == '-' || line[0] == '+') {
      lines.push_back({line[0], line.substr(1)});
    } else if (line[0] == '\\' && !lines.empty() && lines.back().text.ends_with('\n')) {
      lines.back().text.remove_suffix(1);
    } else if (line[0] != '#' && !line.starts_with("@@")) {
      return std::nullopt;
    }
  }
  return lines;
}

bool can_replace(const std::vector<Line>& edited, const std::vector<Line>& original) {
  std::vector<std::string_view> result = all_but('-', edited);
  if (!result.empty()) result.pop_back();
  return all_but('+', edited) == all_but('+', original) &&
         std::ranges::all_of(result, [](std::string_view line) { return line.ends_with('\n'); });
}

}  // namespace stage::stager
