#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/fd.h"
#include "control/watchers_protocol.h"

namespace stage::control {

// The connection to one watcher. It has a thread for each direction, so that only they ever wait for the watcher.
class WatcherLink {
 public:
  // Both are called from the link's own thread; `closed` once, at the end.
  WatcherLink(Fd socket, std::function<void(const Answer&)> answered, std::function<void()> closed);
  // Gives what is queued a moment to leave.
  ~WatcherLink();

  bool is_open() const { return open_.load(); }
  void send(Message message);
  // If the watcher is too far behind they are dropped too, and it is told how many when it catches up.
  void send_events(const Message& message, uint64_t count, uint64_t dropped);

 private:
  void receive_all(const std::function<void(const Answer&)>& answered);
  void send_all();

  const Fd socket_;
  std::atomic<bool> open_ = true;

  std::mutex mutex_;  // guards the next five
  std::deque<Message> queue_;
  size_t queued_bytes_ = 0;
  uint64_t dropped_ = 0;
  bool closing_ = false;
  bool finished_ = false;
  std::condition_variable changed_;

  std::thread sender_;
  std::thread receiver_;
};

}  // namespace stage::control
