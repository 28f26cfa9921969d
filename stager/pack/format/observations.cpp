#include "stager/pack/format/observations.h"

#include <array>
#include <climits>
#include <memory>
#include <utility>

namespace stage::pack {
namespace {

using observe::Counters;

constexpr size_t kLongestText = 1 << 16;
constexpr size_t kMostRules = 20'000;
// There may be this many times Limits::count rows, since a run that reads a large tree has several for each path.
constexpr uint64_t kRowsACount = 20;

constexpr std::array<std::pair<std::string_view, uint64_t Counters::*>, 8> kCounters{{
    {"succeeded", &Counters::succeeded},
    {"failed", &Counters::failed},
    {"denied", &Counters::denied},
    {"effects", &Counters::effects},
    {"uncertain_effects", &Counters::uncertain_effects},
    {"bytes_read", &Counters::bytes_read},
    {"bytes_written", &Counters::bytes_written},
    {"for_writing", &Counters::for_writing},
}};

Counters counters_in(const Row& row) {
  Counters counters;
  for (const auto& [key, member] : kCounters) counters.*member = row.number(key);
  return counters;
}

std::string named_in(const Row& row, std::string_view key) {
  std::string name = row.word(key);
  if (name.empty()) row.refuse_value(key);
  return name;
}

// Passes rows to the observer. A mount's rules follow it as rows of their own, so the mount is held back until they
// have ended.
class Decoder {
 public:
  explicit Decoder(Observer& observer) : observer_(observer) {}

  void add(const Row& row) {
    const std::string kind = row.text("row");
    if (kind == "rule") {
      if (!pending_ || pending_->rules.size() == kMostRules) row.refuse_value("row");
      return pending_->rules.push_back({row.word("class"), row.text("pattern"), row.text("source"), row.word("id")});
    }
    flush();
    if (kind == "run") {
      observer_.add_run({named_in(row, "id"), row.word("kind"), row.word("mount"), row.text("command"),
                         row.number("started_unix_ms"), row.number_or_null("ended_unix_ms"), row.word("state"),
                         row.number_or_null("exit_code", UCHAR_MAX), row.number_or_null("checkpoint", INT_MAX)});
    } else if (kind == "mount") {
      pending_ = std::make_unique<MountRow>(MountRow{
          named_in(row, "id"), row.word("observe"), row.number("started_unix_ms"), row.number_or_null("ended_unix_ms"),
          row.number("overflow_hits"), row.number("dropped_events"), row.flag("home")});
    } else {
      if (!has_mount_) row.refuse_value("row");
      add_to_mount(kind, row);
    }
  }

  void flush() {
    if (!pending_) return;
    observer_.add_mount(*pending_);
    pending_.reset();
    has_mount_ = true;
  }

 private:
  void add_to_mount(const std::string& kind, const Row& row) {
    if (kind == "rule_total") return observer_.add_rule_total(named_in(row, "rule"), counters_in(row));
    std::string path = row.text("path");
    if (path.starts_with('/') || path.find('\0') != std::string::npos) row.refuse_value("path");
    if (kind == "counters") return observer_.add_counters(path, row.word("op"), counters_in(row));
    if (kind != "event") row.refuse_value("row");
    observer_.add_event({row.number("time_unix_ms"), std::move(path), row.word("op"), row.word("outcome"),
                         row.word("first"), row.word("rule"), row.number("pid", INT_MAX), row.text("program")});
  }

  Observer& observer_;
  std::unique_ptr<MountRow> pending_;
  bool has_mount_ = false;
};

}  // namespace

void ObservationEncoder::add_run(const RunRow& run) {
  json_.begin_object().field("row", "run").field("id", run.id).field("kind", run.kind).field("mount", run.mount_id);
  json_.field("command", run.command.substr(0, kLongestText)).field("started_unix_ms", run.started_ms);
  json_.field("ended_unix_ms", run.ended_ms).field("state", run.state).field("exit_code", run.exit_code);
  json_.field("checkpoint", run.checkpoint).end_object();
}

void ObservationEncoder::add_mount(const MountRow& mount) {
  json_.begin_object().field("row", "mount").field("id", mount.id).field("observe", mount.observe);
  if (mount.is_home) json_.field("home", true);
  json_.field("started_unix_ms", mount.started_ms).field("ended_unix_ms", mount.ended_ms);
  json_.field("overflow_hits", mount.overflow_hits).field("dropped_events", mount.dropped_events).end_object();
  for (const RuleRow& rule : mount.rules) {
    json_.begin_object().field("row", "rule").field("class", rule.rule_class).path("pattern", rule.pattern);
    json_.path("source", rule.source).field("id", rule.id).end_object();
  }
}

void ObservationEncoder::add_rule_total(const std::string& rule, const Counters& counters) {
  json_.begin_object().field("row", "rule_total").field("rule", rule);
  end_with(counters);
}

void ObservationEncoder::add_event(const EventRow& event) {
  json_.begin_object().field("row", "event").field("time_unix_ms", event.time_ms);
  json_.path("path", event.path.substr(0, kLongestText)).field("op", event.op).field("outcome", event.outcome);
  if (!event.first.empty()) json_.field("first", event.first);
  if (!event.rule.empty()) json_.field("rule", event.rule);
  json_.field("pid", event.pid).path("program", event.program).end_object();
}

void ObservationEncoder::add_counters(const std::string& path, const std::string& op, const Counters& counters) {
  json_.begin_object().field("row", "counters").path("path", path.substr(0, kLongestText)).field("op", op);
  end_with(counters);
}

void ObservationEncoder::end_with(const Counters& counters) {
  for (const auto& [key, member] : kCounters) {
    if (counters.*member != 0) json_.field(key, counters.*member);
  }
  json_.end_object();
}

void decode_observations(const Source& source, const Limits& limits, Observer& observer) {
  Decoder decoder(observer);
  uint64_t rows = 0;
  for_each_row(source, kObservationsMember, [&](const Row& row) {
    require_count(++rows / kRowsACount, "observed paths", limits);
    decoder.add(row);
  });
  decoder.flush();
}

}  // namespace stage::pack
