#include "data/extents.h"

#include <algorithm>

namespace stage::layer {

void Extents::put(uint64_t start, Extent extent) {
  if (extent.length == 0) return;
  clear(start, start + extent.length);
  if (extent.level >= bytes_by_level_.size()) bytes_by_level_.resize(extent.level + 1);
  bytes_by_level_[extent.level] += extent.length;
  bytes_ += extent.length;
  const auto next = extents_.lower_bound(start);
  if (next != extents_.begin()) {
    auto& [its_start, previous] = *std::prev(next);
    if (its_start + previous.length == start && previous.level == extent.level &&
        previous.offset + previous.length == extent.offset) {
      previous.length += extent.length;
      return;
    }
  }
  extents_.emplace_hint(next, start, extent);
}

void Extents::clear(uint64_t start, uint64_t end) {
  for (auto next = from(start); start < end && next != extents_.end() && next->first < end;) {
    const auto [its_start, old] = *next;
    const uint64_t its_end = its_start + old.length;
    next = extents_.erase(next);
    if (its_start < start) extents_.emplace_hint(next, its_start, Extent{start - its_start, old.offset, old.level});
    if (its_end > end) extents_.emplace_hint(next, end, Extent{its_end - end, old.offset + end - its_start, old.level});
    const uint64_t cleared = std::min(end, its_end) - std::max(start, its_start);
    bytes_by_level_[old.level] -= cleared;
    bytes_ -= cleared;
  }
}

Extents::Map::const_iterator Extents::from(uint64_t at) const {
  const auto next = extents_.upper_bound(at);
  if (next == extents_.begin()) return next;
  const auto previous = std::prev(next);
  return previous->first + previous->second.length > at ? previous : next;
}

uint64_t Extents::bytes_between(uint64_t start, uint64_t end) const {
  uint64_t bytes = 0;
  for (auto next = from(start); start < end && next != extents_.end() && next->first < end; ++next) {
    bytes += std::min(end, next->first + next->second.length) - std::max(start, next->first);
  }
  return bytes;
}

}  // namespace stage::layer
