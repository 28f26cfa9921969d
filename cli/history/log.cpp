#include <fmt/core.h>

#include <algorithm>

#include "base/columns.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/review/review.h"
#include "cli/verb.h"
#include "stager/changes/outline.h"
#include "stager/history/checkpoints.h"
#include "stager/history/log_entries.h"
#include "stager/history/steps.h"
#include "store/catalogue.h"

namespace stage::cli {
namespace {

using stager::LogRow;

std::string step_text(const stager::StepSize& step) {
  if (step.is_empty()) return "no change";
  const std::string files = step.files > 0 ? count_of(step.files, "file") : "";
  const std::string git = step.in_git == 0 ? "" : files.empty() ? "git" : " and git";
  return fmt::format("{}{}, {}", files, git, size_text(step.bytes));
}

std::string label_text(const LogRow& entry) {
  if (!entry.run) return printable(entry.mark->label);
  const store::Run& run = *entry.run;
  const std::string ending = run.exit_code ? fmt::format("exit {}", *run.exit_code) : run.state;
  return printable(
      fmt::format("{} {}{}{} ({})", run.kind, run.id, run.command.empty() ? "" : ": ", run.command, ending));
}

void write_entry(JsonWriter& json, const LogRow& entry) {
  const bool is_run = entry.run || entry.mark->kind == layer::MarkKind::run;
  json.begin_object(JsonWriter::Layout::one_line)
      .field("id", entry.mark ? std::optional(stager::ref_of(entry.mark->id)) : std::nullopt)
      .field("kind", is_run ? "run" : "checkpoint")
      .field("label", entry.mark ? entry.mark->label : "")
      .field("time_unix_ms", entry.time_ms);
  if (entry.mark) {
    json.field("changed_files", entry.step.files)
        .field("changed_in_git", entry.step.in_git)
        .field("size_bytes", entry.step.bytes);
  }
  if (entry.run) {
    json.key("run").begin_object().field("id", entry.run->id).field("kind", entry.run->kind);
    json.field("command", entry.run->command)
        .field("state", entry.run->state)
        .field("exit_code", entry.run->exit_code)
        .end_object();
  }
  json.end_object();
}

class Log : public Verb {
 public:
  void declare(Arguments& arguments) override { arguments.flag("--json", json_, "Print JSON"); }

  int run(Context& context) override {
    const store::Stage& stage = context.stage_to_show();
    const layer::Snapshot present = stager::outlined_snapshot(stage);
    warn_of_damage(context, present);
    const auto steps = stager::measure_steps(stage);
    std::vector<store::Run> runs;
    const auto failure = store::try_catalogue(stage, [&](store::Catalogue& catalogue) { runs = catalogue.runs(); });
    if (failure) say(fmt::format("warning: the runs are missing: {}", failure->what()));
    const std::vector<LogRow> entries = stager::log_entries(present.state().marks(), steps, std::move(runs));
    if (json_) {
      JsonWriter json = json_output();
      json.begin_array();
      for (const LogRow& entry : entries) write_entry(json, entry);
      json.end_array();
    } else if (entries.empty()) {
      say(fmt::format("stage '{}' has no runs or checkpoints yet", stage.name()),
          "make one: " + context.command("checkpoint"));
    } else {
      print_table(entries, steps.at(stager::kOpenStep));
    }
    return 0;
  }

 private:
  static void print_table(const std::vector<LogRow>& entries, const stager::StepSize& open_step) {
    std::vector<std::vector<std::string>> rows{{"ID", "TIME", "STEP", "LABEL"}};
    for (const LogRow& entry : entries) {
      rows.push_back({entry.mark ? stager::ref_of(entry.mark->id) : "-", time_text(entry.time_ms),
                      entry.mark ? step_text(entry.step) : "-", label_text(entry)});
    }
    if (!open_step.is_empty()) rows.push_back({"-", "now", step_text(open_step), "(since the last checkpoint)"});
    print(columns(rows));
  }

  bool json_ = false;
};

const Registration<Log> log_verb("log", Group::history, "List the runs and checkpoints");

}  // namespace
}  // namespace stage::cli
