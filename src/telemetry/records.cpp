#include "telemetry/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/path.h"
#include "base/text.h"
#include "policy/policy.h"

namespace stage::telemetry {
namespace {

void add_text(Attributes& attributes, std::string_view key, std::string_view bytes) {
  if (!bytes.empty()) attributes.push_back({std::string(key), to_utf8(bytes)});
}

void add_number(Attributes& attributes, std::string_view key, int64_t number) {
  attributes.push_back({std::string(key), number});
}

// The command line is left out, as OpenTelemetry's conventions ask: a prompt or an argument may hold a secret.
Record run_record(const store::Run& run, std::string_view event_name, int64_t time_ms, std::string body) {
  Record record{time_ms, Severity::info, event_name, std::move(body)};
  // A run's id alone is too short to be unique in a fleet.
  add_text(record.attributes, "log.record.uid", fmt::format("{}-{}-{}", run.mount_id, run.id, event_name));
  add_text(record.attributes, "stage.run.id", run.id);
  add_text(record.attributes, "stage.run.kind", run.kind);
  return record;
}

}  // namespace

Attributes resource_of(std::string_view stage, std::string_view workspace, const Attributes& extra) {
  Attributes resource;
  add_text(resource, "service.name", "stage");
  add_text(resource, "service.version", STAGE_VERSION);
  add_text(resource, "stage.name", stage);
  add_text(resource, "stage.workspace", workspace);
  for (const Attribute& attribute : extra) {
    std::erase_if(resource, [&](const Attribute& earlier) { return earlier.key == attribute.key; });
    resource.push_back(attribute);
  }
  return resource;
}

EventRecords::EventRecords(const store::Mount& mount, store::Volume volume, std::string root)
    : mount_id_(mount.id), volume_(volume == store::Volume::home ? "home" : "workspace"), root_(std::move(root)) {
  for (const policy::Rule& rule : policy::decode_rules(mount.encoded_rules)) patterns_[rule.id] = rule.pattern;
}

Record EventRecords::of(const observe::Event& event, std::optional<uint64_t> position,
                        const std::string& run_id) const {
  const std::string_view verdict = event.verdict();
  const std::string path = event.path.empty() ? "." : event.path;
  Record record{event.time_ms, verdict == "allowed" ? Severity::info : Severity::warn, "stage.access",
                fmt::format("{} {} {}{}", verdict, name_of(event.op), volume_ == "home" ? "~/" : "", printable(path))};
  if (!event.program.empty()) record.body += fmt::format(" ({})", printable(event.program));

  Attributes& attributes = record.attributes;
  attributes.reserve(16);
  if (position) add_text(attributes, "log.record.uid", fmt::format("{}-{}-{}", mount_id_, volume_, *position));
  add_text(attributes, "stage.run.id", run_id);
  add_text(attributes, "file.path", event.path.empty() ? root_ : join(root_, event.path));
  add_text(attributes, "stage.volume", volume_);
  add_text(attributes, "stage.path", path);
  if (!is_utf8(path)) add_text(attributes, "stage.path_hex", hex_of(path));
  add_text(attributes, "stage.operation", name_of(event.op));
  add_text(attributes, "stage.verdict", verdict);
  add_text(attributes, "stage.outcome", name_of(event.outcome));
  add_text(attributes, "stage.first", name_of(event.first));
  add_text(attributes, "security_rule.name", event.rule);
  add_text(attributes, "security_rule.category", std::string_view(event.rule).substr(0, event.rule.rfind('.')));
  if (const auto pattern = patterns_.find(event.rule); pattern != patterns_.end()) {
    add_text(attributes, "security_rule.description", pattern->second);
  }
  if (event.pid != 0) add_number(attributes, "process.pid", event.pid);
  add_text(attributes, "process.executable.name", event.program);
  return record;
}

Record start_record(const store::Run& run) {
  return run_record(run, "stage.run.start", run.started_ms, printable(run.id) + " started");
}

Record end_record(const store::Run& run, const Losses& losses) {
  Record record = run_record(run, "stage.run.end", run.ended_ms.value_or(run.started_ms),
                             printable(fmt::format("{} ended: {}", run.id, run.state)));
  if (losses.unrecorded > 0 || losses.unsent.value_or(0) > 0) record.severity = Severity::warn;
  add_text(record.attributes, "stage.run.state", run.state);
  if (run.exit_code) add_number(record.attributes, "process.exit.code", *run.exit_code);
  add_number(record.attributes, "stage.events.unrecorded", static_cast<int64_t>(losses.unrecorded));
  if (losses.unsent) add_number(record.attributes, "stage.events.dropped", static_cast<int64_t>(*losses.unsent));
  return record;
}

}  // namespace stage::telemetry
