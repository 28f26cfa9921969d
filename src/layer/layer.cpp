#include <sys/resource.h>

#include <algorithm>

#include "base/log.h"
#include "layer/assumed_opens.h"
#include "layer/layer_internals.h"
#include "layer/work_ahead.h"

namespace stage::layer {
namespace {

// The kernel caches what no watch covers for half a second. With this delay on top, a change still shows within one
// second.
constexpr auto kPollDelay = std::chrono::milliseconds(200);
constexpr auto kHousekeepingDelay = std::chrono::milliseconds(250);
// Once in this many rounds of housekeeping, young blobs become old (see Area::is_young) and old garbage is freed.
constexpr uint32_t kRoundsAGeneration = 16;
constexpr int64_t kTimeForBasesARound = 20'000'000;
constexpr int64_t kTimeForStandbysARound = 250'000'000;
constexpr int64_t kTimeForBasesAtClose = 500'000'000;

// A server has up to three layers, and needs descriptors of its own too.
size_t descriptors_for_open_files(store::Volume volume) {
  rlimit limit{};
  check(getrlimit(RLIMIT_NOFILE, &limit), "read the limit on open files");
  return limit.rlim_cur / (volume == store::Volume::workspace ? 2 : 16);
}

}  // namespace

Layer::Layer(const store::Stage& stage, store::Volume volume, Quota* quota, CacheListener& listener)
    : listener_(listener),
      volume_(volume),
      workspace_(stage, volume),
      data_(stage),
      area_(data_),
      poller_(kPollDelay, [this] { return poll(); }),
      housekeeper_(kHousekeepingDelay, [this] { return keep_house(); }),
      nodes_([this](Node& node) { retire(node); }),
      tree_(stage, volume, workspace_, data_, area_, quota, mutex_, nodes_, poller_, housekeeper_),
      state_(tree_.state()),
      space_(tree_.space()),
      files_(workspace_, data_, area_, space_, nodes_, listener, descriptors_for_open_files(volume)),
      rechecks_(state_, nodes_, poller_),
      freshness_(workspace_, data_, nodes_, tree_, files_, rechecks_, notices_, listener, poller_,
                 [this](auto events) { on_events(events); }),
      staging_(workspace_, nodes_, tree_, rechecks_, freshness_),
      bases_(stage.journal(volume), workspace_, mutex_, tree_, freshness_, poller_, housekeeper_),
      contents_(volume, workspace_, data_, area_, tree_, files_, freshness_, staging_, bases_, listener) {
  const LayerLock lock(mutex_, LayerLock::DuringPause());
  workspace_.use_base(state_.base());
  tree_.recover(lock, stage);
  if (const auto version = workspace_.stat("")) {
    root().version = *version;
    root().inode = version->identity.inode;
  }
  if (const Record* record = state_.record(kRootId)) tree_.bind(lock, root(), *record);
  freshness_.update_source(lock, root());
}

Layer::~Layer() {
  // The threads use every member, so they are stopped first. The watcher may still poke a ticker, which does nothing
  // once the ticker has stopped.
  poller_.stop();
  housekeeper_.stop();
  freshness_.stop_watching();
  companion_.reset();
}

void Layer::close() {
  freshness_.stop_watching();
  poller_.stop();
  housekeeper_.stop();
  bases_.complete_queued(monotonic_ns() + kTimeForBasesAtClose);
  {
    LayerLock lock(mutex_, LayerLock::DuringPause());
    if (assumed_) assumed_->close_all(lock);
    nodes_.for_each([&](Node& node) {
      staging_.end_growing(lock, node);
      tree_.discard_orphan(lock, node);
    });
  }
  tree_.sync_if_modified();
  tree_.make_standbys();
  // Everything is durable by now. The rest only tidies up, so a failure is just logged.
  try {
    bases_.save_opened();
    space_.sweep(true);
    tree_.compact_if_bloated();
    tree_.give_back_room();
  } catch (const Error& error) {
    log::warn(error.what());
  }
  area_.close();
}

void Layer::watch_root_path() {
  freshness_.watch_root_path();
  if (volume_ == store::Volume::workspace) area_.guard_origins();
}

void Layer::sync_all() {
  space_.sync();
  tree_.make_standbys();
}

std::vector<Mark> Layer::marks_from(uint32_t id) {
  const LayerLock lock(mutex_, LayerLock::DuringPause());
  return {std::ranges::lower_bound(state_.marks(), id, {}, &Mark::id), state_.marks().end()};
}

uint32_t Layer::epoch() {
  const LayerLock lock(mutex_, LayerLock::DuringPause());
  return state_.epoch();
}

void Layer::retire(Node& node) {
  const LayerLock held(mutex_, LayerLock::AlreadyHeld());  // NodeTable is used only under the lock.
  if (assumed_) assumed_->retire(held, node);
  if (ahead_) ahead_->retire(held, node);
  if (node.directory) freshness_.unwatch(held, node);
  tree_.discard_orphan(held, node);
  files_.retire(held, node);
}

bool Layer::keep_house() {
  tree_.sync_new_checkpoint();
  bool more = bases_.complete_queued(monotonic_ns() + kTimeForBasesARound);
  more = tree_.make_standbys(monotonic_ns() + kTimeForStandbysARound) || more;
  const bool is_last_round = ++housekeeping_round_ % kRoundsAGeneration == 0;
  space_.sweep(is_last_round || space_.has_much_garbage());
  if (is_last_round) area_.grow_old();
  tree_.compact_if_bloated();
  more = more || space_.has_garbage() || area_.has_young();
  bases_.begin_round();
  bases_.save_opened();
  return more;
}

// One round of the poller, which looks after what no event prompts. True if there is a reason for another round.
bool Layer::poll() {
  // An unwatched directory may have been moved, and a cached descriptor would block the unmount of its file system.
  workspace_.forget_directories();
  LayerLock lock(mutex_);
  freshness_.allow_second_looks(lock);
  const bool is_any_assumed_open = assumed_ && assumed_->close_idle(lock);
  const bool is_any_done_ahead = ahead_ && ahead_->drop_if_idle(lock);
  rechecks_.begin_round(lock);
  recheck_queued(lock);
  const bool is_any_polled = freshness_.poll_open_files(lock);
  return is_any_polled || rechecks_.has_postponed(lock) || is_any_assumed_open || is_any_done_ahead;
}

}  // namespace stage::layer
