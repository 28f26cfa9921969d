#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "observe/counters.h"
#include "store/catalogue.h"

// Events and runs in OpenTelemetry's data model for logs. `man stage-otlp` lists the names. Every string is UTF-8.
namespace stage::telemetry {

struct Attribute {
  std::string key;
  std::variant<std::string, int64_t> value;
};
using Attributes = std::vector<Attribute>;

// The numbers are OTLP's SeverityNumber.
enum class Severity { info = 9, warn = 13 };

struct Record {
  int64_t time_ms = 0;
  Severity severity = Severity::info;
  std::string_view event_name;  // points to a string literal
  std::string body;
  Attributes attributes;
};

// Returns the attributes that all records of a stage share. Those in `extra` replace ours of the same name.
Attributes resource_of(std::string_view stage, std::string_view workspace, const Attributes& extra);

// Makes the records for the events of one mount.
class EventRecords {
 public:
  // `root` is the absolute path that the events' paths are relative to.
  EventRecords(const store::Mount& mount, store::Volume volume, std::string root);

  // `position` is the event's index among all of the mount's. It makes the record's id, by which a backend recognises a
  // duplicate.
  Record of(const observe::Event& event, std::optional<uint64_t> position, const std::string& run_id) const;

 private:
  std::string mount_id_;
  std::string volume_;
  std::string root_;
  std::map<std::string, std::string> patterns_;  // by rule id
};

// The numbers of events that a collector will never see.
struct Losses {
  uint64_t unrecorded = 0;         // dropped by the view's server
  std::optional<uint64_t> unsent;  // not confirmed by the collector; nullopt when writing a file
};

Record start_record(const store::Run& run);
Record end_record(const store::Run& run, const Losses& losses);

}  // namespace stage::telemetry
