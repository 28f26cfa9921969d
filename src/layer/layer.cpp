#include <sys/resource.h>

#include "base/log.h"
#include "layer/layer_internals.h"
#include "layer/snapshot.h"

namespace stage::layer {
namespace {

// With the adapter's half second for what is not watched, a change there still shows within one.
constexpr auto kPollDelay = std::chrono::milliseconds(200);
constexpr auto kHousekeepingDelay = std::chrono::milliseconds(250);
// Data grows old, and old garbage is freed, this often.
constexpr uint32_t kRoundsAGeneration = 16;
constexpr int64_t kTimeForBasesARound = 20'000'000;
constexpr int64_t kTimeForBasesAtClose = 500'000'000;

// A server has up to three layers, and needs descriptors of its own too.
size_t descriptors_for_open_files(store::Volume volume) {
  rlimit limit{};
  check(getrlimit(RLIMIT_NOFILE, &limit), "read the limit on open files");
  return limit.rlim_cur / (volume == store::Volume::workspace ? 2 : 16);
}

}  // namespace

Layer::Layer(const store::Stage& stage, store::Volume volume, std::optional<uint64_t> max_size, CacheListener& listener)
    : listener_(listener),
      workspace_(stage, volume),
      data_(stage),
      area_(data_),
      descriptor_budget_(descriptors_for_open_files(volume)),
      durable_(volume != store::Volume::home),
      journal_(stage.journal(volume), state_),
      space_(data_, area_, journal_, state_, max_size),
      nodes_([this](Node& node) { retire(node); }),
      opened_(stage.journal(volume)),
      poller_(kPollDelay, [this] { return poll_unwatched(); }),
      housekeeper_(kHousekeepingDelay, [this] { return keep_house(); }),
      watcher_(workspace_.root(), [this](auto events) { on_events(events); }) {
  Lock lock(mutex_);
  workspace_.use_base(state_.base());
  // The journal may go on saying that these files grow: their sizes can be measured again.
  state_.apply(measure_growing_files(state_, data_));
  if (const auto version = workspace_.stat("")) {
    root().version = *version;
    root().inode = version->identity.inode;
  }
  if (const Record* record = state_.record(kRootId)) bind(lock, root(), *record);
  update_source(lock, root());
}

Layer::~Layer() {
  // A thread that is still at work may poke a ticker, which is harmless only once that has stopped.
  poller_.stop();
  housekeeper_.stop();
  watcher_.stop();
  companion_.reset();
}

void Layer::close() {
  watcher_.stop();
  poller_.stop();
  housekeeper_.stop();
  complete_queued_bases(monotonic_ns() + kTimeForBasesAtClose);
  {
    const Lock lock(mutex_);
    nodes_.for_each([&](Node& node) {
      seal(lock, node);
      if (node.is_orphan()) discard_blob(lock, std::exchange(*node.extras->orphan, {}));
    });
  }
  if (modified_ && durable_) space_.sync();
  // All is safe by now; the rest only tidies up.
  try {
    opened_.save();
    space_.sweep(durable_ || space_.has_much_garbage());
    if (journal_.is_bloated()) journal_.compact();
    journal_.give_back_room();
  } catch (const Error& error) {
    log::warn(error.what());
  }
  area_.close();
}

Layer::Lock Layer::enter() {
  Lock lock(mutex_, std::defer_lock);
  reenter(lock);
  return lock;
}

void Layer::reenter(Lock& lock) {
  lock.lock();
  while (paused_) changed_.wait(lock);
}

void Layer::retire(Node& node) {
  const Lock held;  // NodeTable is used only under the lock.
  if (node.directory) unwatch(held, node);
  if (node.is_orphan()) discard_blob(held, *node.record);
  if (node.file) {  // The kernel dropped the connection without closing it.
    keep_descriptor(held, node, nullptr, false);
    open_files_.erase(&node);
  }
}

bool Layer::keep_house() {
  bool more = complete_queued_bases(monotonic_ns() + kTimeForBasesARound);
  const bool is_last_round = ++housekeeping_round_ % kRoundsAGeneration == 0;
  space_.sweep(is_last_round || space_.has_much_garbage());
  if (is_last_round) area_.grow_old();
  if (journal_.is_bloated()) journal_.compact();
  more = more || space_.has_garbage() || area_.has_young();
  const Lock lock = enter();
  bases_completed_lately_ = 0;
  opened_.save();
  return more;
}

}  // namespace stage::layer
