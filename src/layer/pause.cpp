// Changes that come from a verb rather than through the view: marks, apply, discard, restore and undo.

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/log.h"
#include "layer/layer_internals.h"
#include "layer/reconciliation.h"
#include "layer/server_lower.h"
#include "layer/snapshot.h"
#include "layer/view_before_edit.h"
#include "state/expansion.h"
#include "state/expansion_in_parts.h"

namespace stage::layer {
namespace {

// While moved directories are expanded, the view is stopped for about this long at a time, and then runs briefly.
constexpr int64_t kLongestStopNs = 10'000'000;
constexpr auto kTimeBetweenStops = std::chrono::milliseconds(1);

// The clock that the kernel stamps files with. No file that is changed from now on gets an earlier time.
Time file_system_time() {
  timespec now{};
  check(clock_gettime(CLOCK_REALTIME_COARSE, &now), "read the clock");
  return Time::from(now);
}

bool is_about_marks(const Step& step) {
  return std::holds_alternative<AddMark>(step) || std::holds_alternative<RemoveMark>(step);
}

}  // namespace

Layer::Pause::Pause(Layer& layer, RecentDeletions deletions) : layer_(layer), began_(file_system_time()) {
  LayerLock lock(layer.mutex_);
  // Finding the names of a hard link may take a walk of the workspace. That is done first, while the view still runs.
  const ServerLower lower(layer.workspace_, layer.data_, deletions);
  const auto links = layer.tree_.may_need_expansion(lock) ? links_to_find(layer.state_, lower) : std::vector<Origin>();
  if (!links.empty()) lock.unlocked([&] { lower.find_names(links); });
  try {
    stop_view(lock);
    if (layer.tree_.may_need_expansion(lock)) expand(lock, lower);
  } catch (...) {
    lock.resume();
    throw;
  }
}

Layer::Pause::~Pause() {
  const LayerLock lock(layer_.mutex_, LayerLock::DuringPause());
  lock.resume();
}

// Pauses the layer, and gives each growing file a record of its present version.
void Layer::Pause::stop_view(LayerLock& lock) {
  lock.pause();
  layer_.follow_root(lock);
  for (Node* node : layer_.files_.all(lock)) {
    if (node->record() != nullptr && node->record()->growing)
      layer_.staging_.save(lock, *node, layer_.staging_.draft(lock, *node));
  }
  Transaction steps = measure_growing_files(layer_.state_, layer_.data_);
  if (!steps.empty()) layer_.tree_.commit(lock, steps);
  if (layer_.tree_.may_need_expansion(lock)) layer_.freshness_.forget_directories(lock);
}

// Expands the state (see state/expansion.h). The view is stopped before and afterwards, but may run in between.
void Layer::Pause::expand(LayerLock& lock, const Lower& lower) {
  const auto reconcile = [&](Transaction steps) {
    if (!steps.empty()) Reconciliation(layer_, lock, began_).commit(steps);
  };
  int64_t stopped_at = monotonic_ns();
  ExpansionInParts expansion(lower);
  while (auto part = expansion.next(layer_.state_)) {
    reconcile(std::move(*part));
    if (monotonic_ns() - stopped_at < kLongestStopNs) continue;
    lock.resume();
    lock.unlocked([] { std::this_thread::sleep_for(kTimeBetweenStops); });
    stop_view(lock);
    stopped_at = monotonic_ns();
  }
  reconcile(expand_links(layer_.state_, lower));
  layer_.tree_.set_may_need_expansion(lock, is_expandable(layer_.state_));
}

void Layer::Pause::commit(Transaction steps, std::span<const std::string> moved_paths) {
  // A mark must end its frame, so that a reader can stop at it.
  if (steps.size() > 1 && std::holds_alternative<AddMark>(steps.front())) {
    commit({std::move(steps.front())});
    steps.erase(steps.begin());
  }
  if (steps.empty() && moved_paths.empty()) return;
  {
    const LayerLock lock(layer_.mutex_, LayerLock::DuringPause());
    if (moved_paths.empty() && std::ranges::all_of(steps, is_about_marks))
      return layer_.tree_.commit_marks(lock, steps);
    layer_.bases_.forget_opened(lock, steps);
    for (const std::string& path : moved_paths) layer_.bases_.forget_opened(lock, path);
    layer_.tree_.set_may_need_expansion(lock, true);
    ViewBeforeEdit before(layer_, lock, steps, moved_paths);
    BaseSwitch base = layer_.prepare_base_switch(lock, steps);
    Reconciliation(layer_, lock, began_).commit(steps, base.next);
    layer_.finish_base_switch(lock, base);
    before.notice_differences();
  }
  try {
    layer_.bases_.save_opened();  // Otherwise a kill would bring back the notes that were just forgotten.
  } catch (const Error& error) {
    log::warn(error.what());
  }
}

}  // namespace stage::layer
