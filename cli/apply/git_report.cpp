#include "cli/apply/git_report.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/apply/feedback.h"
#include "cli/output.h"
#include "stager/changes/git_report.h"
#include "stager/land/landed_work.h"

namespace stage::cli {
namespace {

std::string command_of(const stager::GitNote& note, Context& context) {
  const std::string directory =
      note.directory.empty() ? context.workspace() : join(context.workspace(), note.directory);
  std::string command = real_path(context.absolute(".")) == directory
                            ? note.command
                            : fmt::format("(cd {} && {})", shell_quoted(directory), note.command);
  if (!note.goes_before_apply) return command;
  return fmt::format("{} && {} && {}", context.command("undo"), command, context.command("apply"));
}

void write_value(JsonWriter& json, std::string_view key, const stager::RefValue& value) {
  if (value) json.field(key, *value);
}

void write_head(JsonWriter& json, std::string_view key, const stager::CheckoutHead& head) {
  json.key(key).begin_object(JsonWriter::Layout::one_line);
  if (!head.branch.empty()) json.path("branch", stager::short_ref_name(head.branch));
  write_value(json, "commit", head.commit);
  json.end_object();
}

void write_outcome(JsonWriter& json, const stager::GitOutcome& outcome, Context& context) {
  json.begin_object().path("directory", outcome.directory).field("commits", outcome.commits);
  json.key("checkouts").begin_array();
  for (const stager::CheckoutMove& move : outcome.checkouts) {
    const std::string path = move.checkout.top.value_or(move.checkout.location);
    json.begin_object().path("path", path.empty() ? "." : path);
    write_head(json, "before", move.before);
    write_head(json, "after", move.after);
    json.end_object();
  }
  json.end_array().key("refs").begin_array();
  for (const stager::RefMove& move : outcome.refs) {
    json.begin_object(JsonWriter::Layout::one_line).path("name", move.name);
    write_value(json, "before", move.before);
    write_value(json, "after", move.after);
    json.end_object();
  }
  json.end_array().key("set_aside").begin_array();
  for (const auto& [ref, at, commit] : outcome.asides) {
    json.begin_object(JsonWriter::Layout::one_line)
        .path("name", ref)
        .path("at", at)
        .field("commit", commit)
        .end_object();
  }
  std::vector<std::string> commands;
  for (const stager::GitNote& note : outcome.notes) {
    if (!note.command.empty()) commands.push_back(command_of(note, context));
  }
  json.end_array().field("commands", commands).end_object();
}

}  // namespace

void tell_git_notes(const std::vector<stager::GitOutcome>& outcomes, Context& context, bool dry_run) {
  for (const stager::GitOutcome& outcome : outcomes) {
    for (const stager::GitNote& note : outcome.notes) {
      say(note.text, note.command.empty() || dry_run ? "" : note.label + ": " + command_of(note, context));
    }
  }
}

void write_git_outcomes(JsonWriter& json, const std::vector<stager::GitOutcome>& outcomes, Context& context) {
  json.begin_array();
  for (const stager::GitOutcome& outcome : outcomes) write_outcome(json, outcome, context);
  json.end_array();
}

std::string guarded_commits_text(const std::vector<std::string>& paths) {
  return fmt::format("the commits change {}, and such files can run code on the host",
                     count_of(paths.size(), "guarded path"));
}

std::string conflict_text(const stager::ReplayConflict& conflict) {
  return fmt::format("the commit {} ({}) conflicts with the workspace's commits in {}",
                     stager::short_id(conflict.commit), printable(conflict.subject),
                     count_of(conflict.paths.size(), "file"));
}

std::string dropped_commits_text(size_t count) {
  return count_of(count, "commit is", "commits are") + " left out, since the workspace has the same change already";
}

std::string way_to_settle(Context& context, bool is_pinned) {
  return is_pinned ? context.command("sync --on-conflict markers") + ", and settle the markers in the stage"
                   : context.command("land NAME") + ", then git rebase that branch";
}

void tell_of_drift(Context& context) {
  if (!stager::is_first_drift(context.stage())) return;
  say(fmt::format(
          "your HEAD has moved since stage '{}' made its commits, and to git in there your newer files look like "
          "uncommitted work",
          context.stage().name()),
      "put its commits on top of yours: " + context.command("apply --rebase") +
          "\nnext time, a stage that holds still: " + context.command_start() + "run -b NAME -- ...");
}

}  // namespace stage::cli
