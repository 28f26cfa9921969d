#include "cli/apply/feedback.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "base/text.h"
#include "cli/output.h"

namespace stage::cli {
namespace {

constexpr size_t kMostLines = 20;

class ProgressLine {
 public:
  void operator()(size_t done, size_t total) {
    const int64_t now = monotonic_ns();
    const bool is_last = done == total;
    if (is_last ? !shown_ : now < next_) return;
    const std::string text = is_last ? ""
                                     : fmt::format("preparing files: {}% ({} of {})", done * 100 / total,
                                                   with_commas(done), with_commas(total));
    (void)std::fputs(("\r\033[K" + text).c_str(), stderr);
    shown_ = !is_last;
    next_ = now + kIntervalNs;
  }

 private:
  static constexpr int64_t kIntervalNs = 100'000'000;

  int64_t next_ = monotonic_ns() + 3 * kIntervalNs;
  bool shown_ = false;
};

}  // namespace

stager::Feedback terminal_feedback() {
  stager::Feedback feedback{[](const std::string& message) { say(message); }};
  if (isatty(STDERR_FILENO) == 1) feedback.progress = ProgressLine();
  return feedback;
}

std::string first_lines(size_t count, const std::function<std::string(size_t index)>& line) {
  std::string text;
  for (size_t index = 0; index < std::min(count, kMostLines); ++index) text += line(index) + "\n";
  if (count > kMostLines) text += fmt::format("and {} more\n", with_commas(count - kMostLines));
  return text;
}

std::string path_lines(const std::vector<std::string>& paths) {
  return first_lines(paths.size(), [&](size_t index) { return printable(paths[index]); });
}

void say_undoable(Context& context, const std::string& message) {
  say(message, "take it back: " + context.command("undo"));
}

void say_outcome(Context& context, std::string_view verb, std::string_view past, const std::string& extent,
                 bool dry_run) {
  if (dry_run) return say(fmt::format("would {} {}; nothing was changed", verb, extent));
  say_undoable(context, fmt::format("{} {}", past, extent));
}

std::string files_were(size_t count, bool dry_run) {
  return count_of(count, "file") + (dry_run ? " would be" : count == 1 ? " was" : " were");
}

}  // namespace stage::cli
