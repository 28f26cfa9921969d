#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "observe/csv.h"
#include "observe/report.h"

namespace stage::observe {
namespace {

void write_run(JsonWriter& json, const store::Run& run) {
  json.begin_object(JsonWriter::Layout::one_line)
      .field("id", run.id)
      .field("kind", run.kind)
      .field("command", run.command);
  json.field("started_unix_ms", run.started_ms).field("ended_unix_ms", run.ended_ms);
  json.field("state", run.state).field("exit_code", run.exit_code).field("overlapping", run.overlapping).end_object();
}

void write_entry(JsonWriter& json, const store::LedgerEntry& entry) {
  json.begin_object(JsonWriter::Layout::one_line).field("time_unix_ms", entry.time_ms).field("user", entry.user);
  json.field("action", entry.action).field("summary", entry.summary).field("paths", entry.paths).end_object();
}

// Returns the id of each mount's first run, by the mount's number.
std::map<int64_t, std::string> run_ids_of(const Report& report) {
  StringMap<std::string> first_runs;
  for (const store::Run& run : report.runs) first_runs.emplace(run.mount_id, run.id);
  std::map<int64_t, std::string> ids;
  for (const store::Mount& mount : report.observations.mounts()) ids[mount.number] = first_runs[mount.id];
  return ids;
}

void write_report(JsonWriter& json, const Report& report, bool with_events) {
  json.begin_object().field("stage", report.stage).path("workspace", report.workspace);
  json.field("observe", report.observations.mode());
  write_observation(json, report.observations);
  json.field("dropped_events", report.observations.dropped_events());
  json.key("not_observed").begin_array();
  for (const std::string& sentence : report.limits()) json.value(sentence);
  json.end_array().key("runs").begin_array();
  for (const store::Run& run : report.runs) write_run(json, run);
  json.end_array().key("ledger").begin_array();
  for (const store::LedgerEntry& entry : report.ledger) write_entry(json, entry);
  json.end_array();
  if (with_events) {
    auto run_ids = run_ids_of(report);
    json.key("events").begin_array();
    report.observations.for_each_event([&](const Event& event, int64_t mount) {
      write_fields(json.begin_object(JsonWriter::Layout::one_line), event);
      json.field("run", run_ids[mount]).end_object();
    });
    json.end_array();
  }
  if (report.home != nullptr) write_report(json.key("home"), *report.home, with_events);
  json.end_object();
}

}  // namespace

void write_json(const Report& report, bool with_events, const Sink& sink) {
  JsonWriter json(sink);
  write_report(json, report, with_events);
}

void write_csv(const Report& report, const Sink& sink) {
  sink("path,op,hits,allowed,denied,succeeded,failed,effects,uncertain_effects,bytes_read,bytes_written\n");
  const bool has_reads = report.observations.has_reads();
  report.observations.for_each_path([&](const std::string& path, std::span<const OpCounters> ops) {
    const std::string name = csv_text(path);
    for (const auto& [op, sum] : ops) {
      sink(fmt::format("{},{},{},{},{},{},{},{},{},{},{}\n", name, name_of(op), sum.hits(), sum.allowed(), sum.denied,
                       sum.succeeded, sum.failed, sum.effects, sum.uncertain_effects,
                       has_reads ? std::to_string(sum.bytes_read) : "", sum.bytes_written));
    }
  });
}

void write_event_csv(const Report& report, const Sink& sink) {
  sink("time_unix_ms,path,op,verdict,outcome,rule,first,pid,program,run\n");
  auto run_ids = run_ids_of(report);
  report.observations.for_each_event([&](const Event& event, int64_t mount) {
    sink(fmt::format("{},{},{},{},{},{},{},{},{},{}\n", event.time_ms, csv_text(event.path), name_of(event.op),
                     event.verdict(), name_of(event.outcome), event.rule, name_of(event.first),
                     event.pid != 0 ? std::to_string(event.pid) : "", csv_text(event.program), run_ids[mount]));
  });
}

}  // namespace stage::observe
