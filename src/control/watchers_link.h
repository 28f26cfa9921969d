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
  // Both callbacks run on the link's own thread. `closed` is called once, at the end.
  WatcherLink(Fd socket, std::function<void(const Answer&)> answered, std::function<void()> closed);
  // Waits a moment for the queued messages to be sent.
  ~WatcherLink();

  bool is_open() const { return open_.load(); }
  void send(Message message);
  // Queues a message with `count` events, or drops it if the watcher is too far behind. When the watcher catches up, it
  // is told how many events it has missed, including the `dropped` ones that never came here.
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
