#include "stager/bundle/rule_lists.h"

#include <fmt/core.h>

#include "base/hash.h"
#include "policy/sources.h"
#include "stager/bundle/sandbox_sections.h"

namespace stage::bundle {
namespace {

// The counters of one rule. Nullopt means that a figure could not be observed.
struct Tallies {
  std::optional<uint64_t> allowed, denied, succeeded, failed, effects, uncertain_effects, bytes_read, bytes_written;
};

struct Entry {
  std::string id;
  std::string_view action;
  std::string_view dimension;
  std::string target;
  Tallies tallies;
};

Tallies of_command(const RunRecord& record) {
  if (!record.run.ended_ms || record.run.kind != "run") return {};
  const bool has_succeeded = record.run.exit_code == 0;
  const uint64_t allowed = record.outcome ? 1 : 0;
  return {allowed, 1 - allowed, has_succeeded ? 1 : 0, has_succeeded ? 0 : allowed};
}

Tallies of_network(const Evidence& evidence) {
  const auto traffic = observed_traffic(*evidence.confinement, *evidence.record);
  if (!traffic) return {};
  const sandbox::HostTraffic& total = traffic->total;
  return {.allowed = total.requests - total.denied,
          .denied = total.denied,
          .failed = total.failures,
          .bytes_read = total.bytes_received,
          .bytes_written = total.bytes_sent};
}

// Adds an entry for each path rule. `guard` rules are left out, since they act at apply and not in a run.
void add_file_rules(std::vector<Entry>& entries, const Evidence& evidence) {
  const auto& totals = evidence.record->rules;
  StringMap<observe::Counters> hit;
  if (totals) {
    for (const observe::RuleTotal& total : *totals) hit[total.id] = total.counters;
  }
  const auto add = [&](std::string_view id, std::string_view action, bool only_changes, const std::string& target) {
    const observe::Counters c = hit[std::string(id)];
    Tallies tallies{c.allowed(),         c.denied,     c.succeeded,    c.failed, c.effects,
                    c.uncertain_effects, c.bytes_read, c.bytes_written};
    if (!evidence.record->has_reads) tallies.bytes_read.reset();
    entries.push_back({std::string(id), action, only_changes ? "filesystem_write" : "filesystem_read", target,
                       totals ? tallies : Tallies()});
  };
  add(observe::kStageRule, "stage", true, evidence.stage->workspace());
  for (const policy::Class rule_class : policy::kClasses) {
    for (const policy::Rule& rule : *evidence.rules) {
      if (rule.rule_class != rule_class || rule_class == policy::Class::guard) continue;
      add(rule.id, name_of(rule_class), rule_class == policy::Class::readonly, rule.pattern);
    }
  }
}

std::vector<Entry> entries_of(const Evidence& evidence) {
  std::vector<Entry> entries{
      {"run.execute", "execute", "subprocess", evidence.record->run.id, of_command(*evidence.record)}};
  if (evidence.stage != nullptr && evidence.rules != nullptr) add_file_rules(entries, evidence);
  if (evidence.confinement == nullptr) return entries;
  const sandbox::Network network = evidence.confinement->plan.network;
  const Tallies requests = of_network(evidence);
  // A run that started with no allowed host may have been given one later, by `stage allow`.
  const bool filters = network == sandbox::Network::proxy || requests.allowed > 0;
  const char* action = network == sandbox::Network::host ? "allow" : filters ? "filter" : "deny";
  entries.push_back({"net.aggregate", action, "network", "egress", requests});
  entries.push_back({"env.projection", "project", "secrets", "environment"});
  const auto& keys = evidence.confinement->environment.projected_keys();
  for (size_t at = 0; at < keys.size(); ++at)
    entries.push_back({fmt::format("env.key.{}", at), "project", "secrets", keys[at]});
  return entries;
}

}  // namespace

void write_operation(JsonWriter& json, const Evidence& evidence) {
  json.key("operation").begin_object().field("run_id", evidence.record->run.id).field("version", 1);
  if (const auto* command = evidence.command) {
    json.key("kind").begin_object().field("op", "run.execute").field("program", command->front());
    json.field("args", std::vector(command->begin() + 1, command->end()));
    const bool is_below = evidence.confinement != nullptr && !evidence.confinement->prefix.empty();
    json.field("cwd", is_below ? std::optional(evidence.confinement->prefix) : std::nullopt).end_object();
  }
  const Mechanisms planned =
      evidence.confinement != nullptr ? planned_mechanisms(evidence.confinement->plan) : Mechanisms();
  json.key("rules").begin_array();
  for (const Entry& entry : entries_of(evidence)) {
    json.begin_object(JsonWriter::Layout::one_line)
        .field("id", entry.id)
        .field("action", entry.action)
        .field("dimension", entry.dimension);
    json.field("target", entry.target);
    if (evidence.confinement != nullptr)
      write_enforcement(json.key("enforcement_plan"), planned, entry.dimension, "planned");
    json.end_object();
  }
  json.end_array().end_object();
}

void write_rule_counters(JsonWriter& json, const Evidence& evidence) {
  json.key("rules").begin_object();
  for (const Entry& entry : entries_of(evidence)) {
    const Tallies& tallies = entry.tallies;
    json.key(entry.id)
        .begin_object(JsonWriter::Layout::one_line)
        .field("allowed", tallies.allowed)
        .field("denied", tallies.denied);
    json.field("succeeded", tallies.succeeded).field("failed", tallies.failed);
    json.field("effects", tallies.effects).field("uncertain_effects", tallies.uncertain_effects);
    json.field("bytes_read", tallies.bytes_read).field("bytes_written", tallies.bytes_written).end_object();
  }
  json.end_object();
}

}  // namespace stage::bundle
