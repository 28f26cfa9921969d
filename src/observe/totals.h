#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/hash.h"
#include "observe/counters.h"
#include "store/catalogue.h"

// A row for each mount, path and operation would grow with a stage's age. So once a stage has had many mounts, rows are
// made only for a report that needs them. Other reports read the "totals": one blob with the sums over the earlier
// mounts, which servers update as they end, plus the batches of the few mounts since.
namespace stage::observe {

struct OpCounters {
  Op op;
  Counters counters;
};

using PathVisitor = std::function<void(const std::string& path, std::span<const OpCounters> ops)>;
// Is called once for each group of events that differ only in time and pid, with the first of them and their number.
using AlertVisitor = std::function<void(const Event& first, uint64_t count)>;

// True if the event was denied, asked about or warned of.
bool is_alert(const Event& event);

bool has_many_mounts(store::Catalogue& catalogue);
// Adds the mounts that have ended to the saved totals, once enough have built up to be worth the time.
void update_totals(store::Catalogue& catalogue);

class Totals {
 public:
  // Sums the mounts up to the number `last_mount`. The caller must hold a transaction.
  Totals(store::Database& database, int64_t last_mount);

  // Visits the paths in byte order.
  void for_each_path(const PathVisitor& visit) const;
  // Visits the alerts, oldest first.
  void for_each_alert(const AlertVisitor& visit) const;
  void save() const;

 private:
  using Ops = std::vector<OpCounters>;

  void add_batches(int64_t mount, bool has_rows);
  void add_counter_rows(int64_t after);
  void add_alert(const Event& event, uint64_t count);

  store::Database& database_;
  const int64_t last_mount_;
  std::string saved_paths_;
  StringMap<Ops> later_paths_;
  std::vector<std::pair<int64_t, uint64_t>> outdated_rows_;  // mounts and path hashes whose rows a batch supersedes
  std::vector<std::pair<Event, uint64_t>> alerts_;
  StringMap<size_t> places_of_alerts_;
};

}  // namespace stage::observe
