#pragma once

#include <sys/types.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "home/sharing.h"

namespace stage::fusefs {

// What each live run may do in the real home. Runs with different profiles can share one home view, so it goes by who
// asks: a process belongs to the `stage run` that it descends from. Thread-safe.
class Grants {
 public:
  using Grant = std::shared_ptr<const home::Sharing>;

  void add(pid_t run, home::Sharing sharing);
  // Null if it had none.
  Grant remove(pid_t run);

  // Null for a thread of no run that has one. It reads /proc, so ask all() first.
  Grant of(pid_t thread) const;
  // The paths of all runs together. Null if there are none.
  Grant all() const;

 private:
  void combine();

  std::atomic<bool> has_paths_ = false;
  mutable std::mutex mutex_;  // a leaf; guards the rest
  std::map<pid_t, Grant> grants_;
  Grant all_;
};

}  // namespace stage::fusefs
