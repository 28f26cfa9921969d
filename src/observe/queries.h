#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "observe/counters.h"
#include "observe/totals.h"
#include "store/catalogue.h"

// Reads what was observed from the catalogue. If the stage is mounted, have its server save first, by
// control::Client::flush_counters().
namespace stage::observe {

struct RuleTotal {
  std::string id;
  Counters counters;
};

// Returns the totals of the rules that were hit, kStageRule among them, the strictest class first. With a `mount_id`,
// it counts only the runs that shared that mount. Its cost does not depend on the number of paths.
std::vector<RuleTotal> rule_totals(store::Catalogue& catalogue, const std::string& mount_id = {});

// Selects part of the observations. An empty member selects everything.
struct Filter {
  std::string mount_id;
  std::vector<std::string> paths;  // each covers what is under it
  std::vector<Op> ops;
  std::vector<std::string> rules;
  // Tells whether a path is under one of the `allow` rules in `rules`. Hits on those make no events, so the catalogue
  // cannot tell.
  std::function<bool(const std::string& path)> is_excepted;
};

// A consistent snapshot of the selected counters and events. Making one may fold batches, which takes time for each
// path that no report has read yet.
class Observations {
 public:
  Observations(store::Catalogue& catalogue, Filter filter);

  const Filter& filter() const { return filter_; }
  const std::vector<store::Mount>& mounts() const { return mounts_; }
  // Returns the mode of the mount that observed least, or nullopt if there is no mount.
  std::optional<std::string_view> mode() const;
  // False if every mount used `--observe light`.
  bool has_reads() const;
  uint64_t overflow_hits() const;
  uint64_t dropped_events() const;
  // Returns the error that kept the latest batches from being folded, if any. On a full disk, the older counters and
  // events can still be read.
  const std::optional<Error>& shortfall() const { return shortfall_; }

  // Returns the rules' totals. The filter's paths and operations do not narrow them.
  std::vector<RuleTotal> rules();
  // Visits the paths in byte order, with their counters summed over the mounts.
  void for_each_path(const PathVisitor& visit);
  void for_each_alert(const AlertVisitor& visit);
  // Visits the events, oldest first. `mount` is a store::Mount::number. In a stage with many mounts this must first
  // fold the batches, and so takes a new snapshot.
  void for_each_event(const std::function<void(const Event& event, int64_t mount)>& visit);

 private:
  void read_rows();
  void for_each_path_in_rows(const PathVisitor& visit);
  bool selects(const std::string& path, Op op) const;
  // Returns an SQL condition on a column called "mount" that selects the filter's mount.
  std::string mount_condition() const;

  store::Catalogue& catalogue_;
  Filter filter_;
  std::vector<store::Mount> mounts_;
  std::optional<Error> shortfall_;
  std::optional<store::Transaction> moment_;
  std::optional<Totals> totals_;  // set if these are read instead of the rows
};

// Writes `paths`, `rules` and `overflow_hits`, as fields of an object that the caller has begun. For a run's bundle,
// pass Observations(catalogue, {.mount_id = run.mount_id}). If a name is not UTF-8, `path_bytes` maps its key to its
// bytes.
void write_observation(JsonWriter& json, Observations& observations);

}  // namespace stage::observe
