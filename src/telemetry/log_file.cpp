#include "telemetry/log_file.h"

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "telemetry/encoding.h"

namespace stage::telemetry {
namespace {

// With this many records a line stays below the megabyte at which a collector's file receiver cuts it, unless the paths
// are very long.
constexpr size_t kRecordsInLine = 256;

class Lines {
 public:
  Lines(Attributes resource, const observe::Sink& sink) : resource_(std::move(resource)), sink_(sink) {}

  void add(Record record) {
    records_.push_back(std::move(record));
    if (records_.size() == kRecordsInLine) flush();
  }

  void flush() {
    if (!records_.empty()) sink_(encode_request(Encoding::json, resource_, std::exchange(records_, {})));
  }

 private:
  Attributes resource_;
  const observe::Sink& sink_;
  std::vector<Record> records_;
};

// Returns the id of the run that an event at that time belongs to. Of the runs that shared a mount, that is the last to
// start among those under way, or else the first.
std::string run_at(const std::vector<const store::Run*>& runs, int64_t time_ms) {
  const store::Run* found = runs.empty() ? nullptr : runs.front();
  for (const store::Run* run : runs) {
    if (run->started_ms <= time_ms && time_ms <= run->ended_ms.value_or(INT64_MAX)) found = run;
  }
  return found != nullptr ? found->id : "";
}

void add_events(const observe::Report& report, store::Volume volume, Lines& lines) {
  std::map<std::string, std::vector<const store::Run*>> runs;  // by mount id
  for (const store::Run& run : report.runs) runs[run.mount_id].push_back(&run);
  std::map<int64_t, const store::Mount*> mounts;
  for (const store::Mount& mount : report.observations.mounts()) mounts[mount.number] = &mount;

  // A filter hides some events, so the positions of the others are unknown, and their records get no id.
  const observe::Filter& filter = report.observations.filter();
  const bool has_all = filter.paths.empty() && filter.ops.empty() && filter.rules.empty();
  const store::Mount* mount = nullptr;
  std::optional<EventRecords> records;
  uint64_t position = 0;
  report.observations.for_each_event([&](const observe::Event& event, int64_t number) {
    if (mount == nullptr || mount->number != number) {
      mount = mounts.at(number);
      records.emplace(*mount, volume, report.workspace);
      position = 0;
    }
    const std::string run = run_at(runs[mount->id], event.time_ms);
    lines.add(records->of(event, has_all ? std::optional(position++) : std::nullopt, run));
  });
}

}  // namespace

void write_log_file(const observe::Report& report, store::Volume volume, const Attributes& resource,
                    const observe::Sink& sink) {
  Lines lines(resource, sink);
  for (const store::Run& run : report.runs) lines.add(start_record(run));
  std::map<std::string, uint64_t> unrecorded;  // by mount id
  for (const observe::Report* part : {&report, report.home}) {
    if (part == nullptr) continue;
    add_events(*part, part == &report ? volume : store::Volume::home, lines);
    for (const store::Mount& mount : part->observations.mounts()) unrecorded[mount.id] += mount.dropped_events;
  }
  for (const store::Run& run : report.runs) {
    if (run.state != "running") lines.add(end_record(run, {.unrecorded = unrecorded[run.mount_id]}));
  }
  lines.flush();
}

}  // namespace stage::telemetry
