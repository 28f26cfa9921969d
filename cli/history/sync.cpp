#include "stager/sync/sync.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/apply/conflict_flag.h"
#include "cli/apply/feedback.h"
#include "cli/context.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "stager/changes/base_lag.h"
#include "stager/history/checkpoints.h"
#include "stager/pin/pin.h"

namespace stage::cli {
namespace {

using stager::SyncReport;

std::string name_of_base(const layer::BaseInfo& info) {
  return info.kind == layer::BaseKind::commit ? info.commit.substr(0, 7) : "the workspace as it is now";
}

class Sync : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("--onto", "REV", options_.onto, "The new base: a commit, or `now` (else the workspace's HEAD)");
    on_conflict_.declare(arguments);
    arguments.flag("--json", json_, "Print the outcome as JSON");
  }

  int run(Context& context) override {
    const store::Stage& stage = context.existing_stage();
    options_.on_conflict = on_conflict_.value();
    const stager::Feedback feedback = terminal_feedback();
    stager::Session session(stage, feedback);
    const SyncReport report = stager::sync(stage, options_, session);
    if (json_) print_json(report, stage);
    report.conflicts.empty() ? tell_outcome(report, context) : tell_conflicts(report, context);
    return static_cast<int>(report.exit_code());
  }

 private:
  static void print_json(const SyncReport& report, const store::Stage& stage) {
    const bool has_moved = report.conflicts.empty();
    JsonWriter json = json_output();
    json.begin_object().field("state", has_moved ? "synced" : "conflict");
    json.field("exit_code", static_cast<int>(report.exit_code()));
    stager::write_base(json.key("base"), stage, stager::base_of(stage).get());
    json.field("checkpoint", has_moved ? std::optional(stager::ref_of(report.checkpoint)) : std::nullopt);
    json.field("replayed", has_moved ? report.replayed : 0).field("dropped", has_moved ? report.dropped : 0);
    json.field("merged", report.merged).field("markers", report.with_markers).key("conflicts").begin_array();
    for (const auto& [path, reason] : report.conflicts) {
      json.begin_object(JsonWriter::Layout::one_line).path("path", path).field("conflict_reason", reason).end_object();
    }
    json.end_array().end_object();
  }

  void tell_conflicts(const SyncReport& report, Context& context) const {
    const auto& conflicts = report.conflicts;
    const auto sentence = [&](size_t index) {
      return printable(conflicts[index].path) + " " + conflicts[index].reason;
    };
    const std::string again =
        "sync" + (options_.onto ? " --onto " + shell_quoted(*options_.onto) : "") + " --on-conflict ";
    std::string remedy = conflicts.size() > 1 ? first_lines(conflicts.size(), sentence) : "";
    if (options_.on_conflict == stager::OnConflict::stop)
      remedy += "leave markers for the agent: " + context.command(again + "markers") + "\n";
    remedy += "take a side:                 " + context.command(again + "stage") + " (or workspace)";
    say((conflicts.size() > 1 ? count_of(conflicts.size(), "conflict") : sentence(0)) + "; nothing was changed",
        remedy);
  }

  static void tell_outcome(const SyncReport& report, Context& context) {
    const bool stays = report.to.kind == layer::BaseKind::commit && report.to.kind == report.from.kind &&
                       report.to.commit == report.from.commit;
    std::string text =
        fmt::format(fmt::runtime(stays ? "stage '{}' stays based on {}, and has the workspace's other refs"
                                       : "stage '{}' is now based on {}"),
                    context.stage().name(), name_of_base(report.to));
    if (report.replayed > 0 && !stays) text += "; replayed " + count_of(report.replayed, "commit");
    if (report.dropped > 0) text += fmt::format("; dropped {} that it has already", count_of(report.dropped, "commit"));
    say_undoable(context, text);
    if (!report.merged.empty())
      say(fmt::format("merged the edits of {}:", count_of(report.merged.size(), "file")), path_lines(report.merged));
    if (report.with_markers.empty()) return;
    say(fmt::format("{} conflict markers in the stage, to be settled and committed there:",
                    count_of(report.with_markers.size(), "file has", "files have")),
        path_lines(report.with_markers));
  }

  stager::SyncOptions options_;
  ConflictFlag on_conflict_;
  bool json_ = false;
};

const Registration<Sync> sync_verb("sync", Group::history, "Move a pinned stage to a newer base");

}  // namespace
}  // namespace stage::cli
