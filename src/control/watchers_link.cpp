#include "control/watchers_link.h"

#include <sys/socket.h>

#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace stage::control {
namespace {

constexpr size_t kMostQueuedBytes = 4 << 20;
constexpr size_t kLongestWatchersAnswer = 256;
constexpr std::chrono::milliseconds kPatienceAtEnd{200};

}  // namespace

WatcherLink::WatcherLink(Fd socket, std::function<void(const Answer&)> answered, std::function<void()> closed)
    : socket_(std::move(socket)),
      sender_(&WatcherLink::send_all, this),
      receiver_([this, answered = std::move(answered), closed = std::move(closed)] {
        receive_all(answered);
        // This wakes the sending thread. It fails only if the socket is already shut.
        shutdown(socket_.get(), SHUT_RDWR);
        open_.store(false);
        closed();
      }) {}

WatcherLink::~WatcherLink() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, kPatienceAtEnd, [&] { return finished_; });
  lock.unlock();
  shutdown(socket_.get(), SHUT_RDWR);
  sender_.join();
  receiver_.join();
}

void WatcherLink::send(Message message) {
  const std::lock_guard lock(mutex_);
  queued_bytes_ += message.back().size();
  queue_.push_back(std::move(message));
  changed_.notify_all();
}

void WatcherLink::send_events(const Message& message, uint64_t count, uint64_t dropped) {
  std::unique_lock lock(mutex_);
  const bool behind = queued_bytes_ > kMostQueuedBytes;
  dropped_ += dropped + (behind ? count : 0);
  lock.unlock();
  if (!behind) send(message);
}

void WatcherLink::receive_all(const std::function<void(const Answer&)>& answered) {
  try {
    while (const auto message = receive_message(socket_.get(), kLongestWatchersAnswer))
      answered(decode_answer(*message));
  } catch (const Error& error) {
    log::warn(std::string("a watcher was disconnected: ") + error.what());
  }
}

void WatcherLink::send_all() {
  std::unique_lock lock(mutex_);
  for (bool connected = true; connected;) {
    changed_.wait(lock, [&] { return closing_ || dropped_ > 0 || !queue_.empty(); });
    Message message;
    if (dropped_ > 0) {
      message = encode_notice(Notice::Kind::dropped, std::exchange(dropped_, 0));
    } else if (!queue_.empty()) {
      message = std::move(queue_.front());
      queue_.pop_front();
      queued_bytes_ -= message.back().size();
    } else {
      break;
    }
    lock.unlock();
    try {
      send_message(socket_.get(), message);
    } catch (const Error&) {
      connected = false;  // The receiver notices too, and reports it.
    }
    lock.lock();
  }
  finished_ = true;
  changed_.notify_all();
}

}  // namespace stage::control
