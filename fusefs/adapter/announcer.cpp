#include "fusefs/adapter/announcer.h"

#include <memory>

#include "base/error.h"
#include "base/log.h"
#include "fusefs/adapter/gate.h"
#include "fusefs/adapter/invalidator.h"

namespace stage::fusefs {
namespace {

using Event = layer::Announcement::Event;

// We wait this long before announcing, so that the several steps of an editor's save, or a burst of writes, become one
// notice.
constexpr auto kCollectingTime = std::chrono::milliseconds(50);
constexpr auto kLongestCatchingUp = std::chrono::milliseconds(300);
// An unmount waits this long for our own call to leave the view. A call that takes longer is stuck behind another
// program's request, so the unmount would find the view busy anyway.
constexpr auto kLongestCall = std::chrono::seconds(2);
constexpr int kTries = 3;

// True if the error may come from the kernel's name cache. To raise a deletion, say, the kernel must still believe that
// the name exists, and it may have cached that it does not.
bool may_be_cached(int error) {
  return error == ENOENT || error == ESTALE || error == ENOTDIR || error == EISDIR || error == ELOOP;
}

}  // namespace

Announcer::Announcer(layer::Layer& layer, Invalidator& invalidator, Gate& gate, OwnRequests& requests,
                     std::string mount_point)
    : layer_(layer),
      invalidator_(invalidator),
      gate_(gate),
      requests_(requests),
      mount_point_(std::move(mount_point)) {}

void Announcer::start() {
  layer_.collect_notices([this] { wake(); });
}

void Announcer::stop() {
  layer_.collect_notices(nullptr);
  {
    const Lock lock(mutex_);
    stopped_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Announcer::catch_up() {
  Lock lock(mutex_);
  ++waiting_verbs_;
  changed_.notify_all();
  changed_.wait_for(lock, kLongestCatchingUp, [&] { return stopped_ || (!has_news_ && !in_round_); });
  --waiting_verbs_;
}

void Announcer::stay_out_for(const std::function<void()>& unmount) {
  const auto go_on = [](Announcer* self) {
    const Lock lock(self->mutex_);
    --self->unmounts_;
    self->changed_.notify_all();
  };
  const std::unique_ptr<Announcer, decltype(go_on)> staying_out(this, go_on);
  {
    Lock lock(mutex_);
    ++unmounts_;
    changed_.wait_for(lock, kLongestCall, [&] { return !in_view_; });
  }
  unmount();
}

void Announcer::wake() {
  const Lock lock(mutex_);
  has_news_ = true;
  if (!thread_.joinable() && !stopped_) thread_ = std::thread([this] { run(); });
  changed_.notify_all();
}

void Announcer::run() {
  Lock lock(mutex_);
  while (!stopped_) {
    changed_.wait(lock, [&] { return stopped_ || has_news_; });
    changed_.wait_for(lock, kCollectingTime, [&] { return stopped_ || waiting_verbs_ > 0; });
    has_news_ = false;
    in_round_ = true;
    lock.unlock();
    size_t left = layer_.count_notices();
    for (lock.lock(); left > 0; --left) {
      changed_.wait(lock, [&] { return stopped_ || unmounts_ == 0; });
      if (stopped_) break;
      in_view_ = true;
      const bool is_awaited = waiting_verbs_ > 0;
      lock.unlock();
      announce_next(is_awaited);
      lock.lock();
      in_view_ = false;
      if (unmounts_ > 0) changed_.notify_all();
    }
    lock.unlock();
    const bool has_more = layer_.count_notices() > 0;
    lock.lock();
    has_news_ |= has_more;
    in_round_ = false;
    changed_.notify_all();
  }
  lock.unlock();
  caller_.reset();
}

void Announcer::announce_next(bool is_awaited) {
  layer::Announcement announcement;
  try {
    announcement = layer_.take_announcement();
    for (const Event& event : announcement.events) {
      const auto& [directory, name] = announcement.way.back();
      // Listings hide a name that a `deny` rule matches, so an event must not reveal it either.
      if (!gate_.is_denied(*directory, Name(name), S_ISDIR(event.mode))) raise(announcement, event, is_awaited);
    }
  } catch (const Error& error) {
    if (error.cause() != EACCES && error.cause() != ESTALE) log::warn(error.what());
  } catch (const std::exception& error) {
    log::warn(error.what());
  }
  for (layer::Node* node : announcement.held) layer_.forget(*node, 1);
}

void Announcer::raise(const layer::Announcement& announcement, const Event& event, bool is_awaited) {
  if (!caller_) caller_.emplace(requests_, mount_point_);
  // Raising IN_CLOSE_WRITE means opening the file for writing, and for that moment exec() of it fails with ETXTBSY. So
  // an executable is opened only while a verb waits for us, when the user is not yet running it.
  const bool opens = is_awaited || (event.mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0;
  for (int tries = 1;; ++tries) {
    int error = 0;
    invalidator_.stand_back_for([&] { error = caller_->raise(announcement, event, opens); });
    if (!may_be_cached(error) || tries == kTries) return;
    for (const auto& [directory, name] : announcement.way) layer_.expire_name(*directory, Name(name));
  }
}

}  // namespace stage::fusefs
