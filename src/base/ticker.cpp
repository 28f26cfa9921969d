#include "base/ticker.h"

#include "base/log.h"

namespace stage {

void Ticker::wake() {
  const std::lock_guard lock(mutex_);
  if (due_.exchange(true) || stopped_) return;
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
  changed_.notify_one();
}

void Ticker::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Ticker::run() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return stopped_ || due_; });
    if (changed_.wait_for(lock, delay_, [&] { return stopped_; })) return;
    due_ = false;
    lock.unlock();
    try {
      if (task_()) due_ = true;
    } catch (const std::exception& error) {
      log::error(error.what());
    }
    lock.lock();
  }
}

}  // namespace stage
