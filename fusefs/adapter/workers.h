#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/stop.h"

namespace stage::fusefs {

// The threads that read requests. Waking a sleeping thread costs more than most requests do, so one worker listens at
// a time, and polls for a moment before it sleeps. A supervisor adds workers while requests are left waiting, so that
// a slow one holds up the others for a millisecond at most. At rest, no thread wakes.
class Workers {
 public:
  using Serve = std::function<void(char* request, size_t size)>;

  // A short piece of background work. It is called again as long as it returns true and no request is waiting.
  using UseSpareTime = std::function<bool()>;

  // `disconnected` is called, from a worker, if the kernel ends the connection.
  Workers(int device, size_t largest_transfer, Serve serve, UseSpareTime use_spare_time,
          std::function<void()> disconnected);
  // Waits for the requests that are being served.
  ~Workers();

 private:
  void work();
  // Waits for the next request and returns its size. Returns 0 if another worker is already listening, or the server is
  // stopping.
  size_t receive(char* buffer, size_t size);
  bool use_spare_time();
  bool park();
  void add_worker();
  void supervise();

  const int device_;
  const size_t largest_transfer_;
  const Serve serve_;
  const UseSpareTime use_spare_time_;
  const std::function<void()> disconnected_;
  const Stop stop_;

  std::atomic<int> listening_ = 0;
  std::atomic<int> serving_ = 0;
  std::atomic<bool> was_active_ = false;
  std::atomic<bool> supervised_ = false;
  std::atomic<bool> stopping_ = false;

  // Polling that finds no request only takes the processor from the caller. So after each such miss the listening
  // worker skips polling for twice as many waits as before. Only the listening worker uses these two.
  unsigned skipped_polls_ = 0;
  unsigned next_skipped_polls_ = 0;

  std::mutex mutex_;  // guards the fields below; no other lock is taken under it
  std::condition_variable worker_wanted_;
  std::condition_variable supervisor_wanted_;
  size_t parked_ = 0;
  size_t calls_ = 0;  // wake-ups sent to parked workers that none has taken yet
  std::vector<std::thread> threads_;
  std::thread supervisor_;
};

}  // namespace stage::fusefs
