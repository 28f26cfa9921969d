#include "layer/layer_lock.h"

#include <doctest/doctest.h>

#include <future>
#include <stdexcept>

namespace stage::layer {
namespace {

// Asks from another thread, since a thread may not try a mutex that it holds.
bool can_be_entered(LayerMutex& mutex) {
  return std::async(std::launch::async, [&] { return LayerLock(mutex, std::try_to_lock).is_held(); }).get();
}

TEST_CASE("work that is put off runs once the layer's lock is free") {
  LayerMutex mutex;
  int runs = 0;
  bool was_free = false;
  {
    LayerLock lock(mutex);
    lock.run_after_unlock([&] {
      ++runs;
      was_free = can_be_entered(mutex);
    });
    CHECK(runs == 0);
    CHECK(lock.unlocked([&] { return runs; }) == 1);
    lock.run_after_unlock([&] { ++runs; });
  }
  CHECK(was_free);
  CHECK(runs == 2);
}

TEST_CASE("the layer's lock is held again after work without it has thrown") {
  LayerMutex mutex;
  LayerLock lock(mutex);
  CHECK_THROWS_AS(lock.unlocked([] { throw std::runtime_error("failed"); }), std::runtime_error);
  CHECK_FALSE(can_be_entered(mutex));
}

TEST_CASE("a pause waits for a write and the frame after it, and then keeps requests out") {
  LayerMutex mutex;
  bool has_frame = false;
  std::future<bool> pause_saw_frame;
  {
    LayerLock lock(mutex);
    lock.unlocked_write([&] {
      std::promise<void> is_pausing;
      std::future<void> began = is_pausing.get_future();
      pause_saw_frame = std::async(std::launch::async, [&, signal = std::move(is_pausing)]() mutable {
        LayerLock pausing(mutex);
        signal.set_value();
        pausing.pause();
        return has_frame;
      });
      began.wait();
    });
    has_frame = true;
  }
  CHECK(pause_saw_frame.get());
  CHECK_FALSE(can_be_entered(mutex));
  LayerLock(mutex, LayerLock::DuringPause()).resume();
  CHECK(can_be_entered(mutex));
}

}  // namespace
}  // namespace stage::layer
