#include "layer/server_lower.h"

#include <cstdlib>

namespace stage::layer {
namespace {

// With the poller's 200 ms, the deletion of a single file still shows within a second.
constexpr int64_t kStillMs = 500;

}  // namespace

bool ServerLower::outlasts(std::string_view directory, std::string_view deleted) const {
  if (deletions_ == RecentDeletions::count) return WorkspaceLower::outlasts(directory, deleted);
  const int64_t now = Time::now().unix_ms();
  for (std::string_view above = parent_of(deleted); above.size() >= directory.size(); above = parent_of(above)) {
    const auto live = stat(above);
    if (live && std::abs(now - live->attributes.ctime.unix_ms()) < kStillMs) {
      is_undecided_ = true;
      return false;
    }
  }
  return WorkspaceLower::outlasts(directory, deleted);
}

}  // namespace stage::layer
