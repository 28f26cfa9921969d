#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <list>
#include <unordered_set>

#include "base/text.h"
#include "cli/output.h"
#include "cli/review/pager.h"
#include "cli/review/review.h"
#include "cli/verb.h"
#include "stager/apply/plan/conflicts.h"
#include "stager/changes/damage.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/selection.h"
#include "stager/diff/commit_log.h"
#include "stager/diff/conversion.h"
#include "stager/diff/patch.h"
#include "stager/git/work_trees.h"
#include "stager/history/checkpoints.h"

namespace stage::cli {
namespace {

// With `stage diff --commits | head`, the signal waits until the temporary directories are removed.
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
    arguments.flag("--all", all_, "Include git-ignored files");
    arguments.flag("--stat", stat_, "Only how many lines change in each file");
    arguments.flag("--name-status", name_status_, "Only each file's name, and a letter for its change");
    arguments.flag("--binary", binary_, "Give binary and filtered files in a form that git apply takes");
    arguments.flag("--commits", commits_, "Show the staged commits, each with its message and patch");
    arguments.option("--from", "REF", from_, "Start from this checkpoint instead of the workspace");
    arguments.option("--to", "REF", to_, "End at this checkpoint instead of the present");
    arguments.rest("PATH", paths_, "Only the changes at or under these paths");
  }

  int run(Context& context) override {
    if (stat_ && name_status_) throw Error("--stat cannot go with --name-status", "drop one of them", ExitCode::usage);
    const store::Stage& stage = context.stage_to_read();
    const std::vector<std::string> paths = context.workspace_paths(paths_);
    const DeferredPipeSignal deferred;
    if (commits_) return show_commits(context, stage, paths);
    const layer::Snapshot to(stage, store::Volume::workspace, stager::resolve_optional_ref(stage, to_));
    std::optional<layer::Snapshot> from;
    if (from_) from.emplace(stage, store::Volume::workspace, stager::resolve_ref(stage, *from_));
    warn_of_damage(context, to);

    stager::Deltas deltas = from ? step(*from, to, paths) : since_workspace(to, paths);
    // A file that is asked for by name is shown, ignored or not; so is a directory that holds nothing else.
    reveal_named(deltas, paths);
    stager::Omissions omissions = stager::prepare_patch(deltas, all_);
    if (!deltas.empty()) write(context, deltas, omissions);
    report(omissions);
    for (const std::string& warning : warnings_) say("warning: " + warning);
    if (conflicts_ > 0) {
      say(fmt::format("{} with the workspace: there the patch replaces what the workspace has now",
                      count_of(conflicts_, "change conflicts", "changes conflict")),
          "see which, and why: " + context.command("status"));
    }
    return 0;
  }

 private:
  // No rule is needed, since a patch shows guarded changes like any others.
  stager::Deltas since_workspace(const layer::Snapshot& snapshot, const std::vector<std::string>& paths) {
    stager::Changes changes = stager::find_real_changes(snapshot);
    stager::classify(changes, snapshot, {});
    stager::mark_conflicts(changes, snapshot);
    changes = stager::select_changes(std::move(changes), paths);
    for (const stager::Change& change : stager::take_damaged(changes, snapshot)) {
      say(fmt::format("warning: left out {}, which {}", printable(change.path), printable(change.conflict)));
    }
    for (const stager::Change& change : changes) {
      if (!change.conflict.empty() && !change.ignored && !stager::is_in_git(change.path)) ++conflicts_;
    }
    return stager::deltas_of(snapshot, changes);
  }

  static stager::Deltas step(const layer::Snapshot& from, const layer::Snapshot& to,
                             const std::vector<std::string>& paths) {
    stager::Deltas deltas = stager::select_deltas(stager::deltas_between(from, to), paths);
    if (deltas.empty()) return deltas;
    stager::WorkTrees trees(to.workspace());
    for (stager::Delta& delta : deltas) {
      delta.ignored = trees.ignores(delta.path(), (delta.after ? delta.after : delta.before)->is_directory());
    }
    return deltas;
  }

  static void reveal_named(stager::Deltas& deltas, const std::vector<std::string>& paths) {
    std::unordered_set<std::string_view> only_ignored(paths.begin(), paths.end());
    only_ignored.erase("");
    const auto for_each_above = [](std::string_view path, auto visit) {
      for (; !path.empty(); path = parent_of(path)) visit(path);
    };
    for (const stager::Delta& delta : deltas) {
      if (!delta.ignored) for_each_above(delta.path(), [&](std::string_view above) { only_ignored.erase(above); });
    }
    if (only_ignored.empty()) return;
    for (stager::Delta& delta : deltas) {
      for_each_above(delta.path(), [&](std::string_view above) { delta.ignored &= !only_ignored.contains(above); });
    }
  }

  stager::PatchOptions options_for(const Context& context) const {
    const bool color = context.wants_color(STDOUT_FILENO);
    return {.binary = binary_, .color = color, .escape = color || isatty(STDOUT_FILENO) == 1};
  }

  static void page(const std::function<void()>& write) {
    const Pager pager;
    try {
      write();
    } catch (const Error& error) {
      if (!pager.was_left(error)) throw;
    }
  }

  void write(Context& context, const stager::Deltas& deltas, stager::Omissions& omissions) {
    stager::PatchOptions options = options_for(context);
    if (stat_) return page([&] { stager::write_stat(deltas, options.color, print); });
    if (name_status_) return page([&] { stager::write_name_status(deltas, print); });
    std::optional<stager::Conversion> conversion;
    if (binary_) options.conversion = &conversion.emplace(context.workspace(), deltas);
    page([&] { stager::write_patch(deltas, options, print, omissions); });
    warnings_ = conversion ? conversion->warnings() : warn_of_filters(context.workspace(), deltas);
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

  // Of both volumes. The reports point into `snapshots`.
  static std::vector<stager::GitReport> read_commits(const store::Stage& stage, std::optional<uint32_t> mark,
                                                     std::list<layer::Snapshot>& snapshots) {
    std::vector<stager::GitReport> reports;
    for (const store::Volume volume : stage.applied_volumes()) {
      const layer::Snapshot& snapshot = snapshots.emplace_back(stage, volume, mark);
      for (stager::GitReport& report : stager::report_git(stager::find_real_changes(snapshot), snapshot)) {
        reports.push_back(std::move(report));
      }
    }
    return reports;
  }

  int show_commits(Context& context, const store::Stage& stage, const std::vector<std::string>& paths) const {
    std::list<layer::Snapshot> snapshots;
    auto reports = read_commits(stage, stager::resolve_optional_ref(stage, to_), snapshots);
    for (const layer::Snapshot& snapshot : snapshots) warn_of_damage(context, snapshot);
    if (from_) stager::drop_commits(reports, read_commits(stage, stager::resolve_ref(stage, *from_), snapshots));
    const auto failed = std::ranges::find_if(reports, [](const auto& report) { return report.failure.has_value(); });
    stager::select_commits(reports, paths);

    const auto form = stat_          ? stager::LogForm::stat
                      : name_status_ ? stager::LogForm::name_status
                                     : stager::LogForm::patch;
    const stager::PatchOptions options = options_for(context);
    if (std::ranges::any_of(reports, [](const auto& report) { return !report.commits.empty(); })) {
      page([&] { stager::write_commits(reports, paths, form, options, print); });
    }
    if (failed == reports.end()) return 0;
    throw Error(fmt::format("commits may be missing: {}", failed->failure->what()), failed->failure->remedy());
  }

  static void report(const stager::Omissions& omissions) {
    const auto note = [](size_t count, std::string_view noun, std::string_view rest) {
      if (count > 0) say(fmt::format("left out {}{}", count_of(count, noun), rest));
    };
    note(omissions.ignored, "ignored file", " (--all shows them)");
    note(omissions.git, "change", " in .git (`stage status` sums them up, --commits shows the commits)");
    note(omissions.inexpressible, "change",
         " that a patch cannot hold: empty directories, special files, permissions or xattrs (`stage status` lists "
         "them)");
    note(omissions.unreadable, "file", " whose bytes are gone or may not be read");
    if (omissions.binary > 0) {
      say(fmt::format("left out the bytes of {} (git apply needs --binary)",
                      count_of(omissions.binary, "binary file")));
    }
  }

  bool all_ = false;
  bool stat_ = false;
  bool name_status_ = false;
  bool binary_ = false;
  bool commits_ = false;
  std::optional<std::string> from_;
  std::optional<std::string> to_;
  std::vector<std::string> paths_;
  size_t conflicts_ = 0;
  std::vector<std::string> warnings_;
};

const Registration<Diff> registration("diff", Group::review, "Show the changes as a patch that git apply accepts");

}  // namespace
}  // namespace stage::cli
