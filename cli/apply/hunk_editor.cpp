#include "cli/apply/hunk_editor.h"

#include <algorithm>
#include <cstdlib>

#include "base/path.h"
#include "base/temporary_directory.h"
#include "cli/output.h"
#include "stager/diff/patch.h"

namespace stage::cli {
namespace {

using stager::Line;

constexpr const char* kGuide =
    "# To leave a '+' line out, delete it. To keep a '-' line, make its '-' a space.\n"
    "# You may change and add '+' lines. To give up, delete everything.\n";

// Nothing if a line has no sign.
std::optional<std::vector<Line>> parse_lines(std::string_view text) {
  std::vector<Line> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    text.remove_prefix(line.size());
    if (line == "\n" || line == "\r\n") {
      lines.push_back({' ', line});  // Editors strip the space.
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

std::vector<std::string_view> all_but(char sign, const std::vector<Line>& lines) {
  std::vector<std::string_view> texts;
  for (const Line& line : lines) {
    if (line.sign != sign) texts.push_back(line.text);
  }
  return texts;
}

// Only the last line of the result may lack its newline.
bool fits(const std::vector<Line>& edited, const std::vector<Line>& original) {
  std::vector<std::string_view> result = all_but('-', edited);
  if (!result.empty()) result.pop_back();
  return all_but('+', edited) == all_but('+', original) &&
         std::ranges::all_of(result, [](std::string_view line) { return line.ends_with('\n'); });
}

}  // namespace

std::optional<stager::Hunk> edit_hunk(const stager::Hunk& hunk, std::string& text) {
  const TemporaryDirectory directory;
  const std::string path = join(directory.path(), "hunk.diff");
  text = kGuide;
  write_hunk(hunk, {}, [&](std::string_view bytes) { text += bytes; });
  replace_file(path, text, false);

  const std::string editor = environment_variable("VISUAL").value_or(environment_variable("EDITOR").value_or("vi"));
  flush_results();
  if (std::system((editor + " " + shell_quoted(path)).c_str()) != 0) {
    print("The editor failed, so the hunk is as it was.\n");
    return std::nullopt;
  }
  text = read_file_if_present(path).value_or("");
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  auto lines = parse_lines(text);
  if (lines && lines->empty()) return std::nullopt;
  if (lines && fits(*lines, hunk.lines))
    return stager::Hunk{hunk.old_start, hunk.new_start, hunk.heading, std::move(*lines)};
  print("The edited hunk does not apply, so it is as it was. Change only '+' lines, and the signs of the others.\n");
  return std::nullopt;
}

}  // namespace stage::cli
