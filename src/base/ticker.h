#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace stage {

// Runs a task on a thread of its own, a fixed delay after poke(), and again for as long as the task returns true.
// Without a poke the thread never wakes. If the task throws, the error is logged.
class Ticker {
 public:
  Ticker(std::chrono::milliseconds delay, std::function<bool()> task) : delay_(delay), task_(std::move(task)) {}
  ~Ticker() { stop(); }

  // Schedules the task, unless it is scheduled already. This is cheap enough to call on every request.
  void poke() {
    if (!due_.load(std::memory_order_relaxed)) wake();
  }
  // Waits for the task if it is running. It never runs again.
  void stop();

 private:
  void wake();
  void run();

  const std::chrono::milliseconds delay_;
  const std::function<bool()> task_;
  std::atomic<bool> due_ = false;
  std::mutex mutex_;  // guards the fields below; no other lock is taken while it is held
  std::condition_variable changed_;
  bool stopped_ = false;
  std::thread thread_;  // started by the first poke
};

}  // namespace stage
