#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "observe/callers.h"
#include "observe/counters.h"
#include "observe/path_table.h"
#include "observe/zeroed.h"

namespace stage::observe {

// An Event as a request puts it in the queue. It holds no string, so making one allocates nothing.
struct QueuedEvent {
  static constexpr uint32_t kNoRule = UINT32_MAX;

  int64_t time_ms;
  const Path* path;
  uint32_t rule;
  Caller caller;
  Op op;
  Outcome outcome;
  First first;
};

// A ring buffer with many producers, which never wait, and one consumer.
class EventQueue {
 public:
  // Drops the event if the ring is full. Returns true if the ring is filling up, and the consumer should be woken.
  bool push(const QueuedEvent& event) {
    uint64_t place = end_.load(std::memory_order_relaxed);
    int64_t waiting = 0;
    do {
      waiting = static_cast<int64_t>(place - start_.load(std::memory_order_acquire));
      if (waiting >= kCapacity) {
        ++dropped_;
        return false;
      }
    } while (!end_.compare_exchange_weak(place, place + 1));
    Slot& slot = slots_[place % kCapacity];
    slot.event = event;
    slot.filled.store(true, std::memory_order_release);
    return waiting > 0 && waiting % kHighWater == 0;
  }

  // Visits every event that was pushed before the call.
  template <typename Visit>
  void drain(Visit visit) {
    const uint64_t end = end_.load();
    for (uint64_t place = start_.load(std::memory_order_relaxed); place != end; ++place) {
      Slot& slot = slots_[place % kCapacity];
      while (!slot.filled.load(std::memory_order_acquire)) std::this_thread::yield();
      const QueuedEvent event = slot.event;
      slot.filled.store(false, std::memory_order_relaxed);
      start_.store(place + 1, std::memory_order_release);
      visit(event);
    }
  }

  uint64_t dropped() const { return dropped_.load(); }

 private:
  static constexpr int64_t kCapacity = 1 << 17;
  static constexpr int64_t kHighWater = kCapacity / 8;

  struct Slot {
    QueuedEvent event;
    std::atomic<bool> filled;
  };

  Zeroed<Slot> slots_{kCapacity};
  alignas(64) std::atomic<uint64_t> end_ = 0;
  std::atomic<uint64_t> dropped_ = 0;
  alignas(64) std::atomic<uint64_t> start_ = 0;
};

}  // namespace stage::observe
