#include "cli/apply/apply_rebase.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/apply/feedback.h"
#include "cli/apply/git_report.h"
#include "cli/json.h"
#include "cli/output.h"
#include "stager/changes/changes_json.h"
#include "stager/land/apply_rebase.h"

namespace stage::cli {
namespace {

using stager::Kind;
using stager::RebaseReport;

bool is_refused(const RebaseReport& report) {
  return report.conflict || !report.conflicts.empty() || !report.guarded.empty();
}

stager::Changes applied_changes(const RebaseReport& report) {
  stager::Changes changes;
  if (is_refused(report)) return changes;
  for (const stager::PathChange& change : report.changes) {
    const bool keeps_type = (change.old_mode & S_IFMT) == (change.new_mode & S_IFMT);
    changes.push_back({change.path, change.old_mode == 0   ? Kind::added
                                    : change.new_mode == 0 ? Kind::deleted
                                    : keeps_type           ? Kind::modified
                                                           : Kind::type_changed});
  }
  return changes;
}

// Uses the same keys as a plain `apply --json`, so that a script can read either.
void print_rebase_as_json(const RebaseReport& report, Context& context, bool dry_run) {
  stager::Changes conflicts;
  stager::Changes guarded;
  for (const std::string& path : report.conflict ? report.conflict->paths : std::vector<std::string>()) {
    conflicts.push_back({.path = path, .kind = Kind::modified, .conflict = "was changed by commits on both sides"});
  }
  for (const auto& [path, reason] : report.conflicts) {
    conflicts.push_back({.path = path, .kind = Kind::modified, .conflict = reason});
  }
  for (const std::string& path : report.guarded)
    guarded.push_back({.path = path, .kind = Kind::modified, .guarded = true});
  const bool moves = !report.git.checkouts.empty();
  JsonWriter json = json_output();
  json.begin_object()
      .field("state", !conflicts.empty() ? "conflict"
                      : !moves           ? "nothing_to_apply"
                      : dry_run          ? "would_apply"
                                         : "applied")
      .field("dry_run", dry_run)
      .field("exit_code", static_cast<int>(report.exit_code()));
  write_changes(json.key("applied"), applied_changes(report));
  write_changes(json.key("conflicts"), conflicts);
  write_changes(json.key("guarded"), guarded);
  stager::write_changes(json.key("dropped"), {});
  json.field("ignored", 0).field("merged", report.merged).field("markers", report.with_markers);
  write_git_outcomes(json.field("notes", report.notes).key("git"),
                     moves ? std::vector{report.git} : std::vector<stager::GitOutcome>(), context);
  json.end_object();
}

void tell_refusal(const RebaseReport& report, Context& context) {
  const std::string sides =
      "take a side:  " + context.command("apply --rebase --on-conflict stage") + " (or workspace)";
  if (report.conflict) {
    say(conflict_text(*report.conflict) + "; nothing was applied",
        path_lines(report.conflict->paths) + "settle it:    " + way_to_settle(context, report.is_pinned) + "\n" +
            sides);
  } else if (!report.guarded.empty()) {
    say(guarded_commits_text(report.guarded) + "; nothing was applied",
        path_lines(report.guarded) + "review them: " + context.command("diff --commits") +
            "\nthen apply them: " + context.command("apply --rebase --include-guarded"));
  } else {
    const auto sentence = [&](size_t at) {
      return printable(report.conflicts[at].path) + " " + report.conflicts[at].reason;
    };
    const size_t count = report.conflicts.size();
    say((count > 1 ? count_of(count, "conflict") : sentence(0)) + "; nothing was applied",
        (count > 1 ? first_lines(count, sentence) : "") + "commit or stash yours first\n" +
            "merge text:   " + context.command("apply --rebase --on-conflict markers") + "\n" + sides);
  }
}

void tell_outcome(const RebaseReport& report, Context& context, bool dry_run) {
  const std::string extent = count_of(report.git.commits, "commit") + stager::moves_in_words({report.git}, dry_run);
  if (report.git.checkouts.empty()) {
    say(report.has_commits ? "nothing to apply: your checkout has the stage's commits already"
                           : "nothing to apply: the stage has no commits");
  } else {
    say_outcome(context, "apply", "applied", extent, dry_run);
    if (report.dropped > 0) say(dropped_commits_text(report.dropped));
  }
  if (!report.merged.empty())
    say(files_were(report.merged.size(), dry_run) + " merged with your uncommitted edits:", path_lines(report.merged));
  for (const std::string& note : report.notes) say(note);
  if (!report.sync_failure.empty()) {
    say("warning: the stage stays on its old base: " + report.sync_failure, "move it: " + context.command("sync"));
  }
  if (report.uncommitted_files > 0) {
    say(count_of(report.uncommitted_files, "uncommitted file stays", "uncommitted files stay") + " in the stage",
        "apply those too: " + context.command("apply"));
  }
  if (!report.with_markers.empty()) {
    say(files_were(report.with_markers.size(), dry_run) + " left with conflict markers, for you to settle:",
        path_lines(report.with_markers));
  }
}

}  // namespace

int run_apply_rebase(Context& context, const stager::ApplyOptions& options, bool as_json) {
  const store::Stage& stage = context.stage_to_read();
  const RebaseReport report = stager::apply_rebase(
      stage, {options.rules, options.on_conflict, options.scope.include_guarded, options.dry_run}, terminal_feedback());
  if (as_json) {
    print_rebase_as_json(report, context, options.dry_run);
  } else if (options.dry_run) {
    for (const stager::Change& change : applied_changes(report)) {
      print(fmt::format("{:<13}{}\n", name_of(change.kind), printable(change.path)));
    }
  }
  is_refused(report) ? tell_refusal(report, context) : tell_outcome(report, context, options.dry_run);
  return static_cast<int>(report.exit_code());
}

}  // namespace stage::cli
