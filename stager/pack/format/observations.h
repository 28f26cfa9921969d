#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "observe/counters.h"
#include "stager/pack/format/lines.h"
#include "stager/pack/format/refusal.h"

// What a pack says of a stage's runs. They are plain rows, since a database from elsewhere cannot be trusted. The names
// of operations, outcomes and rule classes are only checked to be plain words here.
namespace stage::pack {

constexpr std::string_view kObservationsMember = "observations.jsonl";

struct RuleRow {
  std::string rule_class;
  std::string pattern;
  std::string source;
  std::string id;  // if empty, the rule gets the next number of its class
};

struct MountRow {
  std::string id;
  std::string observe;
  int64_t started_ms = 0;
  std::optional<int64_t> ended_ms;
  int64_t overflow_hits = 0;
  int64_t dropped_events = 0;
  bool is_home = false;  // true if this is what the mount of that id saw of $HOME
  std::vector<RuleRow> rules;
};

struct RunRow {
  std::string id;
  std::string kind;
  std::string mount_id;
  std::string command;
  int64_t started_ms = 0;
  std::optional<int64_t> ended_ms;
  std::string state;
  std::optional<int64_t> exit_code;
  std::optional<int64_t> checkpoint;
};

struct EventRow {
  int64_t time_ms = 0;
  std::string path;
  std::string op;
  std::string outcome;
  std::string first;
  std::string rule;
  int64_t pid = 0;
  std::string program;
};

// Receives observation rows. After each mount come its rules' totals, then its events, then its paths' counters.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void add_run(const RunRow& /*run*/) {}
  virtual void add_mount(const MountRow& /*mount*/) {}
  virtual void add_rule_total(const std::string& /*rule*/, const observe::Counters& /*counters*/) {}
  virtual void add_event(const EventRow& /*event*/) {}
  virtual void add_counters(const std::string& /*path*/, const std::string& /*op*/,
                            const observe::Counters& /*counters*/) {}
};

class ObservationEncoder : public Observer {
 public:
  explicit ObservationEncoder(JsonWriter::Sink sink) : json_(std::move(sink), JsonWriter::Layout::one_line) {}

  void add_run(const RunRow& run) override;
  void add_mount(const MountRow& mount) override;
  void add_rule_total(const std::string& rule, const observe::Counters& counters) override;
  void add_event(const EventRow& event) override;
  void add_counters(const std::string& path, const std::string& op, const observe::Counters& counters) override;

 private:
  void end_with(const observe::Counters& counters);

  JsonWriter json_;
};

void decode_observations(const Source& source, const Limits& limits, Observer& observer);

}  // namespace stage::pack
