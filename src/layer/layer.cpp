#include <sys/resource.h>

#include <algorithm>

#include "base/log.h"
#include "journal/journal_reader.h"
#include "journal/outlining.h"
#include "layer/assumed_opens.h"
#include "layer/layer_internals.h"
#include "layer/snapshot.h"
#include "layer/work_ahead.h"
#include "store/killed_server.h"

namespace stage::layer {
namespace {

// With the adapter's half second for what is not watched, a change there still shows within one.
constexpr auto kPollDelay = std::chrono::milliseconds(200);
constexpr auto kHousekeepingDelay = std::chrono::milliseconds(250);
// Data grows old, and old garbage is freed, this often.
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

// If the sync fails, the area must know which files to write again.
void note_unsynced_blobs(const std::string& journal, Area& area) {
  JournalReader reader(journal);
  reader.read([&](const Transaction& transaction, uint64_t end) {
    if (end <= reader.scan().durable) return true;
    for (const Step& step : transaction) {
      const auto* put = std::get_if<Put>(&step);
      const auto* claim = std::get_if<Claim>(&step);
      if (put != nullptr && put->record.blob.area != 0) area.note_unsynced_levels(put->record.blob);
      if (claim != nullptr && claim->base.text) area.note_unsynced(*claim->base.text);
    }
    return true;
  });
}

}  // namespace

Layer::Layer(const store::Stage& stage, store::Volume volume, Quota* quota, CacheListener& listener)
    : listener_(listener),
      volume_(volume),
      workspace_(stage, volume),
      data_(stage),
      area_(data_),
      descriptor_budget_(descriptors_for_open_files(volume)),
      journal_(stage.journal(volume), state_, start_from_outline(stage, volume, state_)),
      space_(data_, area_, journal_, quota),
      standbys_(workspace_, data_, space_, state_, mutex_),
      nodes_([this](Node& node) { retire(node); }),
      opened_(stage.journal(volume)),
      poller_(kPollDelay, [this] { return poll_unwatched(); }),
      housekeeper_(kHousekeepingDelay, [this] { return keep_house(); }),
      watcher_(workspace_.root(), [this](auto events) { on_events(events); }) {
  Lock lock(mutex_);
  workspace_.use_base(state_.base());
  if (journal_.inherits_unsynced_changes()) note_unsynced_blobs(stage.journal(volume), area_);
  take_over_from_last_writer(lock);
  if (volume_ == store::Volume::workspace && (modified_ || store::was_server_killed(stage))) {
    for (const auto& [id, record] : state_.records()) standbys_.note(record);
  }
  if (const auto version = workspace_.stat("")) {
    root().version = *version;
    root().inode = version->identity.inode;
  }
  if (const Record* record = state_.record(kRootId)) bind(lock, root(), *record);
  update_source(lock, root());
}

// One that was killed has left files that grow, and data that nothing has made durable.
void Layer::take_over_from_last_writer(const Lock& /*lock*/) {
  Transaction steps = measure_growing_files(state_, data_);
  modified_ = !steps.empty() || journal_.inherits_unsynced_changes();
  if (modified_) area_.note_all_unsynced();
  for (const Step& step : steps) area_.note_unsynced(std::get<Put>(step).record.blob);
  try {
    journal_.append(steps);
  } catch (const Error& error) {
    log::warn(error.what());  // They can be measured again.
  }
  state_.apply(std::move(steps));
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
    Lock lock(mutex_);
    if (assumed_) assumed_->close_all(lock);
    nodes_.for_each([&](Node& node) {
      seal(lock, node);
      if (node.is_orphan()) discard_blob(lock, std::exchange(*node.extras->orphan, {}));
    });
  }
  if (modified_) space_.sync();
  standbys_.make();
  // All is safe by now; the rest only tidies up.
  try {
    opened_.save();
    space_.sweep(true);
    if (journal_.is_bloated()) space_.compact();
    journal_.give_back_room();
  } catch (const Error& error) {
    log::warn(error.what());
  }
  area_.close();
}

void Layer::watch_root_path() {
  watcher_.watch_root_path();
  if (volume_ == store::Volume::workspace) area_.guard_origins();
}

void Layer::sync_all() {
  space_.sync();
  standbys_.make();
}

std::vector<Mark> Layer::marks_from(uint32_t id) {
  const Lock lock(mutex_);
  return {std::ranges::lower_bound(state_.marks(), id, {}, &Mark::id), state_.marks().end()};
}

uint32_t Layer::epoch() {
  const Lock lock(mutex_);
  return state_.epoch();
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
  if (assumed_) assumed_->retire(held, node);
  if (ahead_) ahead_->retire(held, node);
  if (node.directory) unwatch(held, node);
  if (node.is_orphan()) discard_blob(held, *node.record);
  if (node.file) {  // The kernel dropped the connection without closing it.
    keep_descriptor(held, node, nullptr);
    keep_large_file(held, node, nullptr);
    open_files_.erase(&node);
  }
}

bool Layer::keep_house() {
  if (Lock lock(mutex_); std::exchange(has_unsynced_mark_, false)) {
    lock.unlock();
    space_.sync();
  }
  bool more = complete_queued_bases(monotonic_ns() + kTimeForBasesARound);
  more = standbys_.make(monotonic_ns() + kTimeForStandbysARound) || more;
  const bool is_last_round = ++housekeeping_round_ % kRoundsAGeneration == 0;
  space_.sweep(is_last_round || space_.has_much_garbage());
  if (is_last_round) area_.grow_old();
  if (journal_.is_bloated()) space_.compact();
  more = more || space_.has_garbage() || area_.has_young();
  const Lock lock = enter();
  bases_completed_lately_ = 0;
  opened_.save();
  return more;
}

}  // namespace stage::layer
