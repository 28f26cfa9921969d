#include "observe/recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/wakeup.h"
#include "observe/saver.h"
#include "store/presence.h"

namespace stage::observe {
namespace {

constexpr int kSaveDelayMs = 500;
constexpr int kLongestRetryDelayMs = 30'000;
constexpr int kListenerDelayMs = 40;

int64_t monotonic_ms() {
  return monotonic_ns() / 1'000'000;
}

std::vector<std::string> with_stage_rule(std::vector<std::string> ids) {
  ids.emplace_back(kStageRule);
  return ids;
}

Tally tally_of(const Hit& hit) {
  if (hit.outcome == Outcome::denied) return Tally::denied;
  if (hit.outcome == Outcome::failed) return hit.changing ? Tally::uncertain_effect : Tally::failed;
  return hit.changing ? Tally::effect : Tally::succeeded;
}

First claim_first(const Hit& hit) {
  if (hit.outcome != Outcome::succeeded) return First::no;
  if (hit.changing && hit.path->claim(First::change)) return First::change;
  return hit.reading && hit.path->claim(First::read) ? First::read : First::no;
}

}  // namespace

struct Recorder::Parts {
  Parts(const store::Stage& stage, RecorderOptions options)
      : tables(with_stage_rule(std::move(options.rule_ids)), options.path_limit),
        mount_id(options.mount_id.empty() ? fmt::format("{:016x}", random64()) : options.mount_id),
        presence(store::announce_mount(stage, mount_id)),
        saver(stage, options.book,
              {.id = mount_id,
               .observe = std::string(name_of(options.mode)),
               .encoded_rules = std::move(options.encoded_rules),
               .started_ms = Time::now().unix_ms()},
              tables) {}

  void add_events(const Hit& hit);
  void work();
  void collect_events();
  bool try_to_save(bool last);

  Tables tables;
  const std::string mount_id;
  const Fd presence;
  Callers callers;
  Wakeup wakeup;
  // Set by the first request after a save. The thread sleeps without a timer until then.
  std::atomic<bool> unsaved = false;

  // Only the saving thread uses these three.
  Saver saver;
  uint64_t drops_told = 0;
  std::string last_failure;

  std::mutex listener_mutex;
  Listener listener;  // guarded by listener_mutex
  std::atomic<bool> listening = false;

  std::mutex mutex;
  std::condition_variable flushed;
  uint64_t flushes_asked = 1;  // guarded by mutex; starts at 1, so that the mount's own row is saved at once
  uint64_t flushes_done = 0;   // guarded by mutex
  bool stopping = false;       // guarded by mutex
  std::thread thread;
};

void Recorder::Parts::add_events(const Hit& hit) {
  const First first = claim_first(hit);
  const bool by_rule = !hit.rules.empty() && !tables.rule_ids[hit.rules[0]].starts_with("fs.allow.");
  if (first == First::no && !by_rule) return;

  const Time now = Time::now();
  const int64_t now_ns = now.seconds() * 1'000'000'000 + now.nanoseconds();
  QueuedEvent event{
      now.unix_ms(), hit.path, QueuedEvent::kNoRule, callers.identify(hit.thread, now_ns, hit.op != Op::read), hit.op,
      hit.outcome,   first};
  const size_t count = by_rule ? hit.rules.size() : 1;
  for (size_t at = 0; at < count; ++at, event.first = First::no) {
    if (at < hit.rules.size()) event.rule = hit.rules[at];
    if (tables.events.push(event)) wakeup.signal();
  }
}

void Recorder::Parts::collect_events() {
  const std::lock_guard lock(listener_mutex);
  std::vector<Event> events;
  saver.collect_events(listener ? &events : nullptr);
  const uint64_t drops = tables.events.dropped();
  if (listener && (!events.empty() || drops > drops_told)) listener(events, drops - drops_told);
  drops_told = drops;
}

bool Recorder::Parts::try_to_save(bool last) {
  unsaved.store(false);
  try {
    collect_events();
    callers.forget();
    saver.save(last);
    last_failure.clear();
    return true;
  } catch (const std::exception& error) {
    if (std::exchange(last_failure, error.what()) != last_failure) log::warn("counters are not saved: " + last_failure);
    return false;
  }
}

void Recorder::Parts::work() {
  constexpr int64_t kNever = INT64_MAX;
  int64_t due_ms = kNever;
  int retry_delay_ms = kSaveDelayMs;
  for (;;) {
    std::unique_lock lock(mutex);
    const uint64_t asked = flushes_asked;
    const bool last = stopping;
    const bool at_once = last || asked > flushes_done;
    lock.unlock();

    if (at_once || monotonic_ms() >= due_ms) {
      const bool saved = try_to_save(last);
      if (last) return;
      retry_delay_ms = saved ? kSaveDelayMs : std::min(2 * retry_delay_ms, kLongestRetryDelayMs);
      due_ms = saved ? kNever : monotonic_ms() + retry_delay_ms;
      lock.lock();
      flushes_done = asked;
      lock.unlock();
      flushed.notify_all();
    } else {
      collect_events();
    }

    const int64_t now_ms = monotonic_ms();
    if (due_ms == kNever && unsaved.load()) due_ms = now_ms + kSaveDelayMs;
    const int64_t longest = listening.load() ? kListenerDelayMs : kLongestRetryDelayMs;
    wakeup.wait(due_ms == kNever ? -1 : static_cast<int>(std::clamp<int64_t>(due_ms - now_ms, 0, longest)));
  }
}

Recorder::Recorder(const store::Stage& stage, RecorderOptions options)
    : parts_(std::make_unique<Parts>(stage, std::move(options))) {
  parts_->thread = std::thread(&Parts::work, parts_.get());
}

Recorder::~Recorder() {
  {
    const std::lock_guard lock(parts_->mutex);
    parts_->stopping = true;
  }
  parts_->wakeup.signal();
  parts_->thread.join();
}

const std::string& Recorder::mount_id() const {
  return parts_->mount_id;
}

const store::Stage& Recorder::stage() const {
  return parts_->saver.stage();
}

Path& Recorder::root() {
  return parts_->tables.paths.root();
}

Path* Recorder::child(Path& parent, Name name, bool must_keep) {
  return parts_->tables.paths.child(parent, name, must_keep);
}

std::string Recorder::text_of(const Path& path) {
  return path.text();
}

void Recorder::count(const Hit& hit) {
  if (detour_ != nullptr && detour_->take(hit)) return;
  Tables& tables = parts_->tables;
  const auto add = [&](Tally tally, uint64_t amount) {
    if (hit.path != nullptr) tables.paths.add(*hit.path, hit.op, tally, amount);
    for (const uint32_t rule : hit.rules) tables.rules.add(rule, tally, amount);
    if (hit.changing) tables.rules.add(tables.rule_ids.size() - 1, tally, amount);
  };
  add(tally_of(hit), 1);
  if (hit.bytes > 0) add(hit.op == Op::write ? Tally::bytes_written : Tally::bytes_read, hit.bytes);
  if (hit.writing && !hit.changing && hit.outcome != Outcome::denied) add(Tally::for_writing, 1);

  if (hit.path == nullptr) {
    ++tables.overflow_hits;
  } else if (hit.reading || hit.changing || !hit.rules.empty()) {
    parts_->add_events(hit);
  }
  if (!parts_->unsaved.load() && !parts_->unsaved.exchange(true)) parts_->wakeup.signal();
}

void Recorder::flush() {
  std::unique_lock lock(parts_->mutex);
  const uint64_t mine = ++parts_->flushes_asked;
  parts_->wakeup.signal();
  parts_->flushed.wait(lock, [&] { return parts_->flushes_done >= mine; });
}

void Recorder::listen(Listener listener) {
  if (detour_ != nullptr) detour_->listen(listener);
  const std::lock_guard lock(parts_->listener_mutex);
  parts_->listening.store(listener != nullptr);
  parts_->listener = std::move(listener);
  parts_->wakeup.signal();
}

}  // namespace stage::observe
