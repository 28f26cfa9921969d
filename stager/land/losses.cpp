#include "stager/land/losses.h"

#include "base/clock.h"
#include "base/files.h"
#include "stager/changes/summary.h"
#include "stager/history/activity.h"
#include "stager/history/remove.h"
#include "stager/land/landed_work.h"

namespace stage::stager {

Losses losses_if_removed(const store::Stage& stage, size_t most_copies) {
  Losses losses{.changes = count_changes(stage).changes};
  if (auto leftovers = losses.changes > 0 ? leftovers_if_landed(stage) : std::nullopt) {
    losses = {.leftovers = std::move(*leftovers)};
  }
  if (losses.changes == 0) losses.only_copies = find_only_copies(stage, most_copies);
  return losses;
}

bool is_unused(const store::Stage& stage, std::optional<int64_t> age_ms) {
  const Activity activity = activity_of(stage);
  return activity.summary && activity.count.changes == 0 && !activity.holds_something() &&
         !exists(stage.file(kThrowawayFile)) && (!age_ms || activity.updated_ms <= Time::now().unix_ms() - *age_ms);
}

}  // namespace stage::stager
