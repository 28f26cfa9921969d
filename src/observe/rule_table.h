#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <vector>

#include "observe/counters.h"
#include "observe/zeroed.h"

namespace stage::observe {

// The counters of each rule. Many threads hit the same few rules, so each adds to a shard of its own.
class RuleTable {
 public:
  explicit RuleTable(size_t rules) : rows_(kShards * rules), dirty_(rules) {}

  void add(uint32_t rule, Tally tally, uint64_t amount) {
    static std::atomic<size_t> threads = 0;
    thread_local const size_t shard = threads++ % kShards;
    rows_[shard * dirty_.size() + rule].tallies[static_cast<size_t>(tally)].fetch_add(amount);
    if (!dirty_[rule].load()) dirty_[rule].store(true);
  }

  // Visits the totals of the rules that were hit since the last call, or of all that were ever hit if `all`. Only one
  // thread may call it.
  void take_dirty(bool all, const std::function<void(uint32_t rule, const Counters&)>& visit) {
    for (uint32_t rule = 0; rule < dirty_.size(); ++rule) {
      if (!all && !dirty_[rule].load()) continue;
      dirty_[rule].store(false);
      if (const Counters total = total_of(rule); total.hits() > 0) visit(rule, total);
    }
  }

 private:
  static constexpr size_t kShards = 16;

  struct alignas(64) Row {
    std::array<std::atomic<uint64_t>, kTallyCount> tallies;
  };

  Counters total_of(uint32_t rule) const {
    Counters total;
    for (size_t row = rule; row < rows_.size(); row += dirty_.size()) {
      for (size_t tally = 0; tally < kTallyCount; ++tally) {
        total.add(static_cast<Tally>(tally), rows_[row].tallies[tally].load());
      }
    }
    return total;
  }

  Zeroed<Row> rows_;
  std::vector<std::atomic<bool>> dirty_;
};

}  // namespace stage::observe
