#include "cli/apply/hunk_editor.h"

#include <algorithm>
#include <cstdlib>

#include "base/path.h"
#include "base/temporary_directory.h"
#include "cli/editor.h"
#include "cli/output.h"
#include "stager/diff/edited_hunk.h"
#include "stager/diff/patch.h"

namespace stage::cli {
namespace {

constexpr const char* kGuide =
    "# To leave a '+' line out, delete it. To keep a '-' line, make its '-' a space.\n"
    "# You may change and add '+' lines. To give up, delete everything.\n";

}  // namespace

std::optional<stager::Hunk> edit_hunk(const stager::Hunk& hunk, std::string& text) {
  const TemporaryDirectory directory;
  const std::string path = join(directory.path(), "hunk.diff");
  text = kGuide;
  write_hunk(hunk, {}, [&](std::string_view bytes) { text += bytes; });
  replace_file(path, text, false);

  const std::string editor = editor_command();
  flush_results();
  if (std::system((editor + " " + shell_quoted(path)).c_str()) != 0) {
    print("The editor failed, so the hunk is as it was.\n");
    return std::nullopt;
  }
  text = read_file_if_present(path).value_or("");
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  auto lines = stager::parse_hunk_lines(text);
  if (lines && lines->empty()) return std::nullopt;
  if (lines && stager::can_replace(*lines, hunk.lines))
    return stager::Hunk{hunk.old_start, hunk.new_start, hunk.heading, std::move(*lines)};
  print("The edited hunk does not apply, so it is as it was. Change only '+' lines, and the signs of the others.\n");
  return std::nullopt;
}

}  // namespace stage::cli
