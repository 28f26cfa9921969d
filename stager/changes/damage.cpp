#include "stager/changes/damage.h"

#include <algorithm>

#include "base/error.h"

namespace stage::stager {
namespace {

constexpr std::string_view kIsDamaged = "is damaged: ";
// mark_damage() reads this many bytes of large or ignored files, which takes some milliseconds. Opening a file is
// counted as reading kCostOfAFile bytes.
constexpr uint64_t kAllowance = 32 << 20;
constexpr uint64_t kCostOfAFile = 16 << 10;

bool is_worth_reading(const Change& change, const layer::Snapshot& snapshot, uint64_t& allowance) {
  const layer::Blob& blob = change.record->blob;
  if (blob.is_packed() && !change.ignored) return true;
  if (const uint64_t cost = change.attributes.size + kCostOfAFile; cost <= allowance) {
    allowance -= cost;
    return true;
  }
  return !snapshot.data().looks_untouched(blob);
}

}  // namespace

std::optional<std::string> damage_of(const layer::Record& record, const layer::Snapshot& snapshot) {
  if (!record.is_file()) return std::nullopt;
  try {
    if (const auto content = snapshot.content(record)) content->verify();
  } catch (const Error& error) {
    if (error.cause() == EIO) return std::string(kIsDamaged) + error.what();
    if (error.cause() != EACCES) throw;
  }
  return std::nullopt;
}

void mark_damage(Changes& changes, const layer::Snapshot& snapshot) {
  uint64_t allowance = kAllowance;
  for (const bool ignored : {false, true}) {
    for (Change& change : changes) {
      if (change.ignored != ignored || change.record == nullptr || !change.record->is_file()) continue;
      if (!is_worth_reading(change, snapshot, allowance)) continue;
      if (auto damage = damage_of(*change.record, snapshot)) change.conflict = std::move(*damage);
    }
  }
}

Changes take_damaged(Changes& changes, const layer::Snapshot& snapshot) {
  mark_damage(changes, snapshot);
  const auto is_sound = [](const Change& change) { return !change.conflict.starts_with(kIsDamaged); };
  const auto damaged = std::stable_partition(changes.begin(), changes.end(), is_sound);
  Changes taken(std::make_move_iterator(damaged), std::make_move_iterator(changes.end()));
  changes.erase(damaged, changes.end());
  return taken;
}

}  // namespace stage::stager
