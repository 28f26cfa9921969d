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

// Rows for each mount, path and operation grow with a stage's age. So once it has had many mounts, they are made only
// for a report that needs them. Any other reads the totals: the sums over the earlier mounts, which servers keep up to
// date as they end, and the batches of the few mounts since.
namespace stage::observe {

struct OpCounters {
  Op op;
  Counters counters;
};

using PathVisitor = std::function<void(const std::string& path, std::span<const OpCounters> ops)>;
// The first of some events that differ only in their time and process id, and how many they are.
using AlertVisitor = std::function<void(const Event& first, uint64_t count)>;

// It was denied, asked about or warned of.
bool is_alert(const Event& event);

bool has_many_mounts(store::Catalogue& catalogue);
// Adds the mounts that have ended to the saved totals, if they are enough to be worth the time.
void update_totals(store::Catalogue& catalogue);

class Totals {
 public:
  // Of the mounts up to that number. The caller holds a transaction.
  Totals(store::Database& database, int64_t last_mount);

  // In byte order.
  void for_each_path(const PathVisitor& visit) const;
  // Oldest first.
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
  std::vector<std::pair<int64_t, uint64_t>> outdated_rows_;  // mounts, with hashes of the paths that a batch has
  std::vector<std::pair<Event, uint64_t>> alerts_;
  StringMap<size_t> places_of_alerts_;
};

}  // namespace stage::observe
