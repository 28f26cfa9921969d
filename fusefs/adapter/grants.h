#pragma once

#include <sys/types.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "home/sharing.h"

namespace stage::fusefs {

// Records which paths of the real home each live run may write. Runs with different profiles can share one home view,
// so a request is judged by who makes it: a process belongs to the `stage run` that it descends from. Thread-safe.
class Grants {
 public:
  using Grant = std::shared_ptr<const home::Sharing>;

  void add(pid_t run, home::Sharing sharing);
  // Returns the run's grant, or null if it had none.
  Grant remove(pid_t run);

  // The grant of the run that the thread belongs to, or null. This reads /proc, so first check the path against all(),
  // which is cheap.
  Grant of(pid_t thread) const;
  // The paths of all runs together. Null if there are none.
  Grant all() const;

 private:
  void combine();

  std::atomic<bool> has_paths_ = false;
  mutable std::mutex mutex_;  // guards the fields below; no other lock is taken under it
  std::map<pid_t, Grant> grants_;
  Grant all_;
};

}  // namespace stage::fusefs
