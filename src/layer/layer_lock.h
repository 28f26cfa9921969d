#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace stage::layer {

// The one mutex that guards a layer's nodes and its state. It is used only through a LayerLock.
//
// A layer can also be *paused*, while a verb such as apply edits it. Requests then wait although the mutex is free.
class LayerMutex {
 private:
  friend class LayerLock;

  std::mutex mutex_;                 // guards the rest
  std::condition_variable changed_;  // a pause, a write, or a change to a node's bytes has ended
  bool is_paused_ = false;
  uint32_t writes_in_flight_ = 0;
  std::vector<std::shared_ptr<const void>> released_;  // see LayerLock::release_after_unlock()
};

// Holds a LayerMutex. A function that needs the lock takes this as a parameter: by const reference if it keeps the
// lock throughout, and by plain reference if it may drop it for a while.
class LayerLock {
 public:
  struct DuringPause {};
  struct AlreadyHeld {};

  // Waits until the layer is not paused.
  explicit LayerLock(LayerMutex& mutex) : mutex_(mutex), lock_(mutex.mutex_) { wait_for_resume(); }
  // Takes the lock even while the layer is paused.
  LayerLock(LayerMutex& mutex, DuringPause /*tag*/) : mutex_(mutex), lock_(mutex.mutex_) {}
  // Never waits. Ask is_held() afterwards, which is false if the lock was taken or the layer is paused.
  LayerLock(LayerMutex& mutex, std::try_to_lock_t tag) : mutex_(mutex), lock_(mutex.mutex_, tag) {
    if (lock_ && mutex.is_paused_) unlock();
  }
  // Stands for the caller's lock in a callback that was not handed it. Use it only by const reference.
  LayerLock(LayerMutex& mutex, AlreadyHeld /*tag*/) : mutex_(mutex) {}
  LayerLock(const LayerLock&) = delete;
  LayerLock& operator=(const LayerLock&) = delete;
  ~LayerLock() {
    if (lock_) unlock();
  }

  bool is_held() const { return lock_.owns_lock(); }
  void unlock() {
    if (mutex_.released_.empty()) return lock_.unlock();
    unlock_and_release();
  }

  // Runs `work` without the lock. Afterwards the lock is held again and the layer is not paused, even if `work` throws.
  // Anything may have changed in between, including a whole edit by a verb.
  template <typename Work>
  auto unlocked(Work work) {
    struct Relock {
      LayerLock& lock;
      ~Relock() {
        lock.lock_.lock();
        lock.wait_for_resume();
      }
    };
    unlock();
    const Relock relock{*this};
    return work();
  }

  // Like unlocked(), for a write to a data file. pause() waits for it, so no checkpoint or edit can come between the
  // write and the journal frame that the caller appends next.
  template <typename Work>
  auto unlocked_write(Work work) {
    struct Relock {
      LayerLock& lock;
      ~Relock() {
        lock.lock_.lock();
        if (--lock.mutex_.writes_in_flight_ == 0 && lock.mutex_.is_paused_) lock.notify_waiters();
      }
    };
    ++mutex_.writes_in_flight_;
    unlock();
    const Relock relock{*this};
    return work();
  }

  // Drops the lock until `is_ready()` is true and the layer is not paused. Whoever makes it true calls
  // notify_waiters().
  template <typename Test>
  void wait_until(Test is_ready) {
    mutex_.changed_.wait(lock_, [&] { return !mutex_.is_paused_ && is_ready(); });
  }
  void notify_waiters() const { mutex_.changed_.notify_all(); }

  // Makes requests wait until resume(). It returns once the writes that are under way have ended.
  void pause();
  void resume() const;

  // Keeps `resource` until the lock is next dropped. If that was its last owner, a descriptor is thereby closed
  // without the lock, and still before the request is answered.
  void release_after_unlock(std::shared_ptr<const void> resource) const {
    if (resource) mutex_.released_.push_back(std::move(resource));
  }
  // Calls `work` at that same moment. It must not throw, nor take the layer's lock.
  template <typename Work>
  void run_after_unlock(Work work) const {
    release_after_unlock({&mutex_, [later = std::move(work)](const void* /*unused*/) { later(); }});
  }

 private:
  void wait_for_resume() {
    while (mutex_.is_paused_) mutex_.changed_.wait(lock_);
  }
  void unlock_and_release();

  LayerMutex& mutex_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace stage::layer
