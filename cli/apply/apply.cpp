#include "stager/apply/apply.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "cli/apply/apply_rebase.h"
#include "cli/apply/conflict_flag.h"
#include "cli/apply/feedback.h"
#include "cli/apply/git_report.h"
#include "cli/apply/hunk_prompt.h"
#include "cli/context.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/report/policy_flags.h"
#include "cli/verb.h"
#include "stager/changes/changes_json.h"
#include "stager/history/checkpoints.h"

namespace stage::cli {
namespace {

using stager::ApplyReport;
using stager::Change;

std::string change_lines(const stager::Changes& changes) {
  return first_lines(changes.size(), [&](size_t index) { return printable(changes[index].path); });
}

// "3 changes", "1 file and 2 commits; your checkout is now on branch fix at 1a2b3c4 (was on branch main at 5d6e7f8)".
std::string extent_of(const ApplyReport& report, bool dry_run) {
  const auto [files, in_git] = report.count_applied();
  size_t commits = 0;
  for (const stager::GitOutcome& outcome : report.git) commits += outcome.commits;
  const std::string moves = moves_in_words(report.git, dry_run);
  if (commits > 0) return (files > 0 ? count_of(files, "file") + " and " : "") + count_of(commits, "commit") + moves;
  if (files == 0) return "the changes in .git" + moves;
  return count_of(files, "change") + (in_git > 0 ? " and those in .git" : "") + moves;
}

class Apply : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("PATH", paths_, "Apply only the changes here");
    arguments.flag("-p,--patch", patch_, "Choose hunk by hunk");
    arguments.flag("-n,--dry-run", options_.dry_run, "List what would be applied, and change nothing");
    arguments.flag("--json", json_, "Print the outcome as JSON");
    arguments.option("--at", "REF", at_, "Apply the stage as it was at this checkpoint");
    arguments.flag("--include-guarded", options_.scope.include_guarded, "Also what could run code on the host");
    arguments.flag("--include-ignored", options_.scope.include_ignored, "Also what git ignores");
    arguments.flag("--all", all_, "Both of those");
    arguments.flag("--rebase", rebase_, "Replay the stage's commits on your branch, and bring its files along");
    arguments.flag("--keep-times", options_.keep_times, "Give the files their staged times, not the present one");
    on_conflict_.declare(arguments);
  }

  int run(Context& context) override {
    if (patch_ && json_)
      throw Error("-p asks questions, so it cannot go with --json", "drop one of them", ExitCode::usage);
    if (rebase_ && (patch_ || at_ || !paths_.empty() || options_.keep_times || options_.scope.include_ignored)) {
      throw Error(
          "--rebase takes whole commits, so it cannot go with a PATH, -p, --at, --keep-times or --include-ignored",
          "apply the commits first, and then the rest without --rebase", ExitCode::usage);
    }
    const store::Stage& stage = context.stage_to_read();
    options_.scope.paths = context.workspace_paths(paths_);
    options_.scope.include_guarded |= all_;
    options_.scope.include_ignored |= all_;
    options_.scope.include_git = !patch_;
    options_.rules = rules_in_force(context);
    options_.at = stager::resolve_optional_ref(stage, at_);
    options_.on_conflict = on_conflict_.value();
    if (rebase_) return run_apply_rebase(context, options_, json_);
    if (patch_) options_.chooser = HunkPrompt("Apply", /*may_edit=*/true, context.wants_color(STDOUT_FILENO));

    const ApplyReport report = stager::apply(stage, options_, terminal_feedback());
    if (json_) {
      print_json(report, context);
    } else if (options_.dry_run) {
      print_changes(report.applied);
    }
    report.conflicts.empty() ? tell_outcome(report, context) : tell_conflicts(report, context);
    return static_cast<int>(report.exit_code());
  }

 private:
  void print_json(const ApplyReport& report, Context& context) const {
    JsonWriter json = json_output();
    const char* done = options_.dry_run ? "would_apply" : "applied";
    json.begin_object()
        .field("state", !report.conflicts.empty() ? "conflict"
                        : report.applied.empty()  ? "nothing_to_apply"
                                                  : done)
        .field("dry_run", options_.dry_run)
        .field("exit_code", static_cast<int>(report.exit_code()));
    for (const auto& [key, changes] : {std::pair("applied", &report.applied), std::pair("conflicts", &report.conflicts),
                                       std::pair("guarded", &report.guarded), std::pair("dropped", &report.yielded)}) {
      write_changes(json.key(key), *changes);
    }
    json.field("ignored", report.ignored).field("merged", report.merged).field("markers", report.with_markers);
    std::vector<std::string> notes = report.notes;
    for (const stager::GitOutcome& outcome : report.git) {
      for (const stager::GitNote& note : outcome.notes) notes.push_back(note.text);
    }
    write_git_outcomes(json.field("notes", notes).key("git"), report.git, context);
    json.end_object();
  }

  static void print_changes(const stager::Changes& changes) {
    size_t in_git = 0;
    for (const Change& change : changes) {
      if (stager::is_in_git(change.path) && !change.guarded) {
        ++in_git;
        continue;
      }
      const std::string from = change.kind == stager::Kind::renamed ? printable(change.old_path) + " -> " : "";
      print(fmt::format("{:<13}{}{}\n", name_of(change.kind), from, printable(change.path)));
    }
    if (in_git > 0) print(fmt::format("{:<13}.git ({})\n", "modified", count_of(in_git, "path")));
  }

  void tell_conflicts(const ApplyReport& report, Context& context) const {
    const auto sentence = [](const Change& change) { return printable(change.path) + " " + change.conflict; };
    const stager::Changes& conflicts = report.conflicts;
    std::string remedy;
    if (conflicts.size() > 1) {
      for (const Change& change : conflicts) remedy += sentence(change) + "\n";
    }
    const std::string path = shell_quoted(join(context.workspace(), conflicts[0].path));
    const bool is_here = context.prefix().empty() && !conflicts[0].path.starts_with('-');
    remedy += "see both:    " + context.command("diff " + (is_here ? shell_quoted(conflicts[0].path) : path)) + "\n";
    if (options_.on_conflict == stager::OnConflict::stop) {
      remedy += "merge text:  " + context.command("apply --on-conflict markers") + "\n";
    }
    remedy += "take a side: " + context.command("apply --on-conflict stage") + " (or workspace)";
    say((conflicts.size() > 1 ? count_of(conflicts.size(), "conflict") : sentence(conflicts[0])) +
            "; nothing was applied",
        remedy);
  }

  void tell_outcome(const ApplyReport& report, Context& context) const {
    if (!report.applied.empty()) {
      say_outcome(context, "apply", "applied", extent_of(report, options_.dry_run), options_.dry_run);
    } else if (report.yielded.empty()) {
      say("nothing to apply");
      context.tell_of_other_stages();
    }
    if (!report.merged.empty())
      say(fmt::format("{} merged with the workspace's edits:", files_were(report.merged.size(), options_.dry_run)),
          path_lines(report.merged));
    if (!report.yielded.empty()) {
      say(fmt::format("{} left as in the workspace, and dropped from the stage:",
                      files_were(report.yielded.size(), options_.dry_run)),
          change_lines(report.yielded));
    }
    for (const std::string& note : report.notes) say(note);
    tell_git_notes(report.git, context, options_.dry_run);
    if (report.leaves_history) {
      say("the stage's commits and refs stay staged, since it is pinned; your branch and index are as they were",
          fmt::format("make them a branch: {}\nput them on yours:  {}", context.command("land"),
                      context.command("apply --rebase")));
    }
    if (report.ignored > 0) {
      say(count_of(report.ignored, "git-ignored change stays", "git-ignored changes stay") + " staged",
          "apply those too: " + context.command("apply --include-ignored"));
    }
    if (!report.guarded.empty()) {
      say(count_of(report.guarded.size(), "guarded change stays", "guarded changes stay") +
              " staged, since such files can run code on the host:",
          change_lines(report.guarded) +
              "review, then apply by exact name or with: " + context.command("apply --include-guarded"));
    }
    if (!report.with_markers.empty()) {
      say(fmt::format("{} applied with conflict markers, for you to settle:",
                      files_were(report.with_markers.size(), options_.dry_run)),
          path_lines(report.with_markers));
    }
  }

  stager::ApplyOptions options_;
  std::vector<std::string> paths_;
  std::optional<std::string> at_;
  ConflictFlag on_conflict_;
  bool patch_ = false;
  bool rebase_ = false;
  bool json_ = false;
  bool all_ = false;
};

const Registration<Apply> apply_verb("apply", Group::apply, "Move changes into the workspace");

}  // namespace
}  // namespace stage::cli
