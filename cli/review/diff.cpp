#include <fmt/core.h>
#include <unistd.h>

#include <unordered_set>

#include "base/text.h"
#include "cli/output.h"
#include "cli/review/pager.h"
#include "cli/review/review.h"
#include "cli/verb.h"
#include "stager/apply/plan/conflicts.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/selection.h"
#include "stager/diff/patch.h"
#include "stager/git/work_trees.h"
#include "stager/history/checkpoints.h"

namespace stage::cli {
namespace {

class Diff : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--all", all_, "Include git-ignored files");
    arguments.flag("--stat", stat_, "Only how many lines change in each file");
    arguments.flag("--name-status", name_status_, "Only each file's name, and a letter for its change");
    arguments.flag("--binary", binary_, "Include binary files in a form that git apply takes");
    arguments.option("--from", "REF", from_, "Start from this checkpoint instead of the workspace");
    arguments.option("--to", "REF", to_, "End at this checkpoint instead of the present");
    arguments.rest("PATH", paths_, "Only the changes at or under these paths");
  }

  int run(Context& context) override {
    if (stat_ && name_status_) throw Error("--stat cannot go with --name-status", "drop one of them", ExitCode::usage);
    const store::Stage& stage = context.stage_to_read();
    const std::vector<std::string> paths = context.workspace_paths(paths_);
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

  void write(const Context& context, const stager::Deltas& deltas, stager::Omissions& omissions) const {
    const bool color = context.wants_color(STDOUT_FILENO);
    const stager::PatchOptions options{
        .binary = binary_, .color = color, .escape = color || isatty(STDOUT_FILENO) == 1};
    const Pager pager;
    try {
      if (stat_) return stager::write_stat(deltas, color, print);
      if (name_status_) return stager::write_name_status(deltas, print);
      stager::write_patch(deltas, options, print, omissions);
    } catch (const Error& error) {
      if (!pager.was_left(error)) throw;
    }
  }

  static void report(const stager::Omissions& omissions) {
    const auto note = [](size_t count, std::string_view noun, std::string_view rest) {
      if (count > 0) say(fmt::format("left out {}{}", count_of(count, noun), rest));
    };
    note(omissions.ignored, "ignored file", " (--all shows them)");
    note(omissions.git, "change", " in .git (`stage status` sums them up, `stage show PATH` prints one)");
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
  std::optional<std::string> from_;
  std::optional<std::string> to_;
  std::vector<std::string> paths_;
  size_t conflicts_ = 0;
};

const Registration<Diff> registration("diff", Group::review, "Show the changes as a patch that git apply accepts");

}  // namespace
}  // namespace stage::cli
