#include "stager/bundle/writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/path.h"
#include "observe/report.h"
#include "policy/sources.h"
#include "stager/bundle/rule_lists.h"
#include "stager/bundle/sandbox_sections.h"
#include "stager/bundle/seal.h"
#include "stager/changes/base_lag.h"
#include "stager/changes/changes_json.h"
#include "stager/history/checkpoints.h"

namespace stage::bundle {
namespace {

using End = sandbox::Outcome::End;

// The placeholder for the per-path counters in a draft. It cannot occur inside a JSON string, where its quotes would be
// escaped.
constexpr std::string_view kGap = "\"filesystem\": null";
// The placeholder for the changes. It is the first member of that name in a draft.
constexpr std::string_view kGapForChanges = "\"changes\": null";

std::string_view failure_kind(const RunRecord& record) {
  if (record.failure || !record.outcome) return record.outcome ? "infrastructure" : "setup";
  if (record.outcome->end == End::exited) return "process_exit";
  if (record.outcome->end == End::signaled) return "signal";
  return record.outcome->end == End::timed_out ? "timeout" : "spawn";
}

void write_failure(JsonWriter& json, const RunRecord& record) {
  json.key("failure");
  if (record.run.state != "failed") {
    json.value(std::nullopt);
    return;
  }
  json.begin_object(JsonWriter::Layout::one_line).field("kind", failure_kind(record));
  json.field("message", record.failure ? record.failure->what() : "the command " + record.ending());
  json.field("retryable", false).end_object();
}

void write_capture(JsonWriter& json, const std::string& name, const std::optional<sandbox::Capture>& capture,
                   const sandbox::Environment& environment) {
  json.field(name, capture ? std::optional(environment.redact(capture->bytes)) : std::nullopt);
  json.field(name + "_truncated", capture && capture->truncated);
}

void write_run(JsonWriter& json, const Evidence& evidence) {
  const RunRecord& record = *evidence.record;
  const store::Run& run = record.run;
  json.key("run").begin_object().field("run_id", run.id).field("kind", run.kind);
  if (evidence.stage != nullptr) json.field("stage", evidence.stage->name());
  if (evidence.command != nullptr)
    json.field("agent", name_of(evidence.command->at(0))).field("command", *evidence.command);
  json.field("state", run.state).field("exit_code", run.exit_code);
  json.field("dispatched", record.dispatched() || (evidence.command == nullptr && run.kind == "run"));
  write_failure(json, record);
  json.field("started_at_unix_ms", run.started_ms).field("finished_at_unix_ms", run.ended_ms);
  json.field("duration_ms",
             run.ended_ms ? std::optional(std::max<int64_t>(*run.ended_ms - run.started_ms, 0)) : std::nullopt);
  json.field("overlapping", run.overlapping);
  if (const Confinement* confinement = evidence.confinement) {
    json.field("profile", confinement->profile).field("profile_args", confinement->profile_args);
    json.key("executor").begin_object(JsonWriter::Layout::one_line);
    write_executor_keys(json, confinement->plan);
    const sandbox::Output output =
        record.outcome ? record.outcome->output : sandbox::Output{sandbox::Capture(), sandbox::Capture()};
    json.end_object().key("output").begin_object();
    write_capture(json, "stdout", output.out, confinement->environment);
    write_capture(json, "stderr", output.err, confinement->environment);
    json.field("stderr_in_stdout", output.merged).end_object();
  }
  json.field("warnings", record.warnings).end_object();
}

void write_staged_files(JsonWriter& json, const StagedFiles& files) {
  const layer::Snapshot& snapshot = files.overview.snapshot();
  write_stage_keys(json, snapshot.stage(), files.overview.changes(), files.in_git_volume > 0);
  stager::write_base(json.key("base"), snapshot.stage(), snapshot.workspace().pinned().get());
  json.field("changes", std::nullopt);
}

void write_filesystem(JsonWriter& json, const Evidence& evidence) {
  json.key("filesystem").begin_object();
  if (evidence.files != nullptr) write_staged_files(json, *evidence.files);
  if (evidence.rules != nullptr) {
    json.key("access_policy").begin_object();
    for (const policy::Class rule_class : policy::kClasses) {
      std::vector<std::string_view> patterns;
      for (const policy::Rule& rule : *evidence.rules) {
        if (rule.rule_class == rule_class) patterns.emplace_back(rule.pattern);
      }
      json.field(name_of(rule_class), patterns);
    }
    json.key("context")
        .begin_object(JsonWriter::Layout::one_line)
        .field("run_id", evidence.record->run.id)
        .field("view", "workspace");
    json.end_object().end_object();
  }
  json.end_object();
}

void write_observation(JsonWriter& json, const Evidence& evidence) {
  const RunRecord& record = *evidence.record;
  const bool has_failed = record.run.state == "failed";
  json.key("run_observation").begin_object().field("filesystem", std::nullopt);
  json.key("outcome").begin_object().field("status", has_failed || record.run.state == "abrupt" ? "error" : "ok");
  if (has_failed) {
    json.key("failure").begin_object().field("code", "failed").field("domain", "run").field("kind", "failed");
    json.key("effects").begin_object().field("exit_code", record.run.exit_code);
    write_failure(json, record);
    json.end_object().end_object();
  }
  json.end_object();
  write_rule_counters(json, evidence);
  json.end_object();
}

void write_elsewhere(JsonWriter& json, const RunRecord& record) {
  json.key("home").begin_object().key("alerts").begin_array();
  for (const observe::Alert& alert : record.home_alerts) {
    json.begin_object(JsonWriter::Layout::one_line)
        .path("path", alert.path)
        .field("verdict", alert.verdict)
        .field("rule", alert.rule);
    json.field("program", alert.program).field("hits", alert.hits).end_object();
  }
  json.end_array().key("work").begin_array();
  for (const stager::HomeWork& work : record.home_work)
    json.begin_object(JsonWriter::Layout::one_line).path("path", work.path).field("changes", work.changes).end_object();
  json.end_array().end_object().key("also").begin_array();
  for (const RunRecord::Also& also : record.also)
    json.begin_object(JsonWriter::Layout::one_line)
        .path("path", also.workspace)
        .field("changes", also.changes)
        .end_object();
  json.end_array();
}

void write_review_context(JsonWriter& json, const store::Run& run) {
  json.key("review_context").begin_object().field("job_id", run.id);
  json.field("checkpoint_id", run.mark ? std::optional(stager::ref_of(*run.mark)) : std::nullopt);
  json.field("execution_evidence", "historical_bundle").field("file_view", "staged_upper_with_external_lowers");
  json.end_object();
}

}  // namespace

std::string draft_bundle(const Evidence& evidence) {
  const RunRecord& record = *evidence.record;
  std::string text;
  JsonWriter json(text);
  json.begin_object().field("schema", kBundleSchema);
  json.field("generated_at_unix_ms", record.run.ended_ms.value_or(record.run.started_ms));
  write_run(json, evidence);
  write_filesystem(json, evidence);
  write_observation(json, evidence);
  write_operation(json, evidence);
  if (evidence.confinement != nullptr) write_sandbox_sections(json, *evidence.confinement, record);
  if (evidence.confinement != nullptr) write_elsewhere(json, record);
  write_review_context(json, record.run);
  json.end_object();
  return text;
}

void add_changes(std::string& bundle, const ChangeList& changes) {
  if (const size_t gap = bundle.find(kGapForChanges); gap != std::string::npos)
    bundle.replace(gap, kGapForChanges.size(), changes.text());
}

void add_partial_changes(std::string& bundle, const ChangeList& changes) {
  constexpr std::string_view kWarnings = "\"warnings\": [";
  add_changes(bundle, changes);
  const size_t list = bundle.find(kWarnings);
  if (list == std::string::npos) return;
  const size_t start = list + kWarnings.size();
  bundle.insert(
      start, fmt::format("\"the run's checkpoint is lost, and with it hashes and the files in ignored directories\"{}",
                         bundle[start] == ']' ? "" : ", "));
}

void add_counters(std::string& bundle, store::Catalogue* catalogue, const std::string& mount_id) {
  if (const size_t gap = bundle.find(kGap); catalogue != nullptr && !mount_id.empty() && gap != std::string::npos) {
    std::string counters = "\"filesystem\": ";
    JsonWriter json([&](std::string_view text) {
      for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
        counters.append(text.substr(0, end + 1)).append("    ");
        text.remove_prefix(end + 1);
      }
      counters += text;
    });
    observe::Observations observations(*catalogue, {.mount_id = mount_id});
    json.begin_object().field("observe", observations.mode());
    observe::write_observation(json, observations);
    if (!observations.has_reads()) json.field("not_observed", observe::Report{observations}.limits());
    json.end_object();
    counters.erase(counters.rfind('\n'));
    bundle.replace(gap, kGap.size(), counters);
  }
}

void complete_bundle(std::string& bundle, store::Catalogue* catalogue, const std::string& mount_id) {
  if (!seal_of(bundle).empty()) return;
  add_counters(bundle, catalogue, mount_id);
  seal(bundle);
}

}  // namespace stage::bundle
