#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "observe/counters.h"
#include "observe/totals.h"
#include "store/catalogue.h"

// Reading what was observed. If the stage is mounted, have its server flush first (control::Client::flush_counters).
namespace stage::observe {

struct RuleTotal {
  std::string id;
  Counters counters;
};

// The rules that were hit, kStageRule among them, strictest class first. With a `mount_id`, those of the runs that
// shared that mount. Its cost does not follow the number of paths.
std::vector<RuleTotal> rule_totals(store::Catalogue& catalogue, const std::string& mount_id = {});

// An empty member selects everything.
struct Filter {
  std::string mount_id;
  std::vector<std::string> paths;  // each covers what is under it
  std::vector<Op> ops;
  std::vector<std::string> rules;
  // Whether a path is under one of the `allow` rules among `rules`; unlike the others, they leave no trail of events.
  std::function<bool(const std::string& path)> is_excepted;
};

// One moment of the selected counters and events. Making it takes time for each path that no report has read yet.
class Observations {
 public:
  Observations(store::Catalogue& catalogue, Filter filter);

  const Filter& filter() const { return filter_; }
  const std::vector<store::Mount>& mounts() const { return mounts_; }
  // That of the mount which observed least; nothing without a mount.
  std::optional<std::string_view> mode() const;
  // False if every mount was "light".
  bool has_reads() const;
  uint64_t overflow_hits() const;
  uint64_t dropped_events() const;
  // Why the latest counters and events are missing, if they are: on a full disk, the older ones can still be read.
  const std::optional<Error>& shortfall() const { return shortfall_; }

  // Paths and operations do not narrow these totals.
  std::vector<RuleTotal> rules();
  // In byte order, summed over the mounts.
  void for_each_path(const PathVisitor& visit);
  void for_each_alert(const AlertVisitor& visit);
  // Oldest first. `mount` is a store::Mount::number. In a stage with many mounts, it moves on to a later moment.
  void for_each_event(const std::function<void(const Event& event, int64_t mount)>& visit);

 private:
  void read_rows();
  void for_each_path_in_rows(const PathVisitor& visit);
  bool selects(const std::string& path, Op op) const;
  // A condition on a column called "mount".
  std::string mount_condition() const;

  store::Catalogue& catalogue_;
  Filter filter_;
  std::vector<store::Mount> mounts_;
  std::optional<Error> shortfall_;
  std::optional<store::Transaction> moment_;
  std::optional<Totals> totals_;  // while they stand in for the rows
};

// Writes `paths`, `rules` and `overflow_hits`, as fields of an object that the caller has begun. For a run's bundle,
// pass Observations(catalogue, {.mount_id = run.mount_id}). If a name is not UTF-8, `path_bytes` maps its key to its
// bytes.
void write_observation(JsonWriter& json, Observations& observations);

}  // namespace stage::observe
