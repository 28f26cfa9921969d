#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <functional>
#include <list>

#include "base/text.h"
#include "cli/output.h"
#include "cli/review/pager.h"
#include "cli/review/range_flags.h"
#include "cli/review/review.h"
#include "cli/verb.h"
#include "stager/diff/commit_log.h"
#include "stager/diff/conversion.h"
#include "stager/diff/patch.h"
#include "store/stand_in.h"

namespace stage::cli {
namespace {

// Blocks SIGPIPE while it lives. With `stage diff --commits | head`, the signal would otherwise kill us before our
// temporary directories are removed.
class DeferredPipeSignal {
 public:
  DeferredPipeSignal() {
    sigset_t pipe;
    sigemptyset(&pipe);
    sigaddset(&pipe, SIGPIPE);
    check(sigprocmask(SIG_BLOCK, &pipe, &earlier_), "block a signal");
  }
  DeferredPipeSignal(const DeferredPipeSignal&) = delete;
  DeferredPipeSignal& operator=(const DeferredPipeSignal&) = delete;
  ~DeferredPipeSignal() { sigprocmask(SIG_SETMASK, &earlier_, nullptr); }

 private:
  sigset_t earlier_{};
};

class Diff : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--stat", stat_, "Only how many lines change in each file");
    arguments.flag("--name-status", name_status_, "Only each file's name, and a letter for its change");
    arguments.flag("--name-only", name_only_, "Only each file's name");
    arguments.flag("--binary", binary_, "Give binary and filtered files in a form that git apply takes");
    arguments.flag("--commits", commits_, "Show the staged commits, each with its message and patch");
    arguments.flag("--word-diff", word_diff_, "Mark the words that changed, instead of whole lines");
    arguments.flag("-w,--ignore-all-space", ignores_white_space_, "Ignore white space");
    arguments.option("-U,--unified", "N", context_lines_, "Lines of context (else 3)");
    arguments.flag("--exit-code", exit_code_, "Exit 1 if there is a difference");
    range_.declare(arguments);
  }

  int run(Context& context) override {
    if (int{stat_} + int{name_status_} + int{name_only_} > 1) {
      throw Error("--stat, --name-status and --name-only cannot go together", "give only one", ExitCode::usage);
    }
    const stager::PatchOptions options = options_for(context);
    context.stage_to_show();
    stager::ComparisonRequest request = range_.request(context);
    const DeferredPipeSignal deferred;
    const bool differs = commits_ ? show_commits(context, request, options) : show_files(context, request, options);
    return exit_code_ && differs ? 1 : 0;
  }

 private:
  stager::LogForm form() const {
    using stager::LogForm;
    return stat_ ? LogForm::stat : name_status_ ? LogForm::name_status : name_only_ ? LogForm::names : LogForm::patch;
  }

  bool show_files(Context& context, stager::ComparisonRequest& request, const stager::PatchOptions& options) {
    if (form() == stager::LogForm::patch) range_.begin_review(context, request, stager::ReviewMark::any);
    stager::Comparison comparison(context.stage(), request);
    warn_of_damage(context, comparison);
    stager::Deltas& deltas = comparison.deltas();
    if (deltas.empty() && !request.from && !request.against) context.tell_of_other_stages();
    if (ignores_white_space_) stager::drop_white_space_changes(deltas);
    if (deltas.empty() || write(context, deltas, options, comparison.omissions())) range_.finish_review(context);
    tell_of_omissions(context, comparison);
    for (const std::string& warning : warnings_) say("warning: " + warning);
    return !deltas.empty();
  }

  stager::PatchOptions options_for(const Context& context) const {
    const bool color = context.wants_color(STDOUT_FILENO);
    return {.binary = binary_,
            .color = color,
            .escape = color || isatty(STDOUT_FILENO) == 1,
            .hunks = {.context = lines_of_context(), .ignores_white_space = ignores_white_space_},
            .by_words = word_diff_};
  }

  uint32_t lines_of_context() const {
    constexpr uint32_t kMostLines = 1 << 29;
    uint32_t lines = stager::HunkOptions().context;
    if (!context_lines_) return lines;
    const char* end = context_lines_->data() + context_lines_->size();
    const auto read = std::from_chars(context_lines_->data(), end, lines);
    if (read.ec == std::errc() && read.ptr == end) return std::min(lines, kMostLines);
    throw Error(fmt::format("-U takes a number of lines, not '{}'", printable(*context_lines_)), "for example: -U 10",
                ExitCode::usage);
  }

  bool write(Context& context, const stager::Deltas& deltas, stager::PatchOptions options,
             stager::Omissions& omissions) {
    if (stat_) return page([&] { stager::write_stat(deltas, options, print); });
    if (name_status_) return page([&] { stager::write_name_status(deltas, print); });
    if (name_only_) return page([&] { stager::write_names(deltas, print); });
    const auto write_patch = [&] { stager::write_patch(deltas, options, print, omissions); };
    if (store::StandIn::of(context.workspace())) return page(write_patch);
    std::optional<stager::Conversion> conversion;
    if (binary_) options.conversion = &conversion.emplace(context.workspace(), deltas);
    const bool is_whole = page(write_patch);
    warnings_ = conversion ? conversion->warnings() : warn_of_filters(context.workspace(), deltas);
    return is_whole;
  }

  static std::vector<std::string> warn_of_filters(const std::string& workspace, const stager::Deltas& deltas) {
    try {
      const std::vector<std::string> paths = stager::filtered_paths(workspace, deltas);
      if (paths.empty()) return {};
      const std::string others = paths.size() == 1 ? "" : " and " + count_of(paths.size() - 1, "more file");
      return {fmt::format("git filters or recodes {}{}, so git apply needs --binary", printable(paths[0]), others)};
    } catch (const Error& error) {
      return {fmt::format("git apply may refuse any file that git filters: {}", error.what())};
    }
  }

  bool show_commits(Context& context, const stager::ComparisonRequest& request,
                    const stager::PatchOptions& options) const {
    std::list<layer::Snapshot> snapshots;
    auto reports = stager::read_commits(context.stage(), request.to, snapshots);
    for (const layer::Snapshot& snapshot : snapshots) warn_of_damage(context, snapshot);
    if (request.from || request.against) {
      stager::drop_commits(reports,
                           stager::read_commits(request.against.value_or(context.stage()), request.from, snapshots));
    }
    const auto failed = std::ranges::find_if(reports, [](const auto& report) { return report.failure.has_value(); });
    stager::select_commits(reports, request.paths);

    const bool has_commits = std::ranges::any_of(reports, [](const auto& report) { return !report.commits.empty(); });
    if (has_commits) page([&] { stager::write_commits(reports, request.paths, form(), options, print); });
    if (failed == reports.end()) return has_commits;
    throw Error(fmt::format("commits may be missing: {}", failed->failure->what()), failed->failure->remedy());
  }

  RangeFlags range_;
  bool stat_ = false;
  bool name_status_ = false;
  bool binary_ = false;
  bool commits_ = false;
  bool name_only_ = false;
  bool word_diff_ = false;
  bool ignores_white_space_ = false;
  bool exit_code_ = false;
  std::optional<std::string> context_lines_;
  std::vector<std::string> warnings_;
};

const Registration<Diff> diff_verb("diff", Group::review, "Show the changes as a patch that git apply accepts");

}  // namespace
}  // namespace stage::cli
