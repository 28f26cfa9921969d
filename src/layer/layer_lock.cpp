#include "layer/layer_lock.h"

namespace stage::layer {

void LayerLock::pause() {
  mutex_.is_paused_ = true;
  mutex_.changed_.wait(lock_, [&] { return mutex_.writes_in_flight_ == 0; });
}

void LayerLock::resume() const {
  mutex_.is_paused_ = false;
  notify_waiters();
}

void LayerLock::unlock_and_release() {
  // The two vectors swap their buffers, so closing a file allocates nothing.
  thread_local std::vector<std::shared_ptr<const void>> released;
  released.swap(mutex_.released_);
  lock_.unlock();
  released.clear();
}

}  // namespace stage::layer
