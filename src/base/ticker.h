#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace stage {

// Runs a chore on a thread of its own, a fixed delay after it is asked for, and again for as long as it returns true.
// Unasked, it never wakes. A chore that throws is logged.
class Ticker {
 public:
  Ticker(std::chrono::milliseconds delay, std::function<bool()> chore) : delay_(delay), chore_(std::move(chore)) {}
  ~Ticker() { stop(); }

  // Cheap enough for every request.
  void poke() {
    if (!due_.load(std::memory_order_relaxed)) wake();
  }
  // Waits for a chore that has begun. None begins afterwards.
  void stop();

 private:
  void wake();
  void run();

  const std::chrono::milliseconds delay_;
  const std::function<bool()> chore_;
  std::atomic<bool> due_ = false;
  std::mutex mutex_;  // a leaf; guards the rest
  std::condition_variable changed_;
  bool stopped_ = false;
  std::thread thread_;  // started by the first poke
};

}  // namespace stage
