#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "base/clock.h"

namespace stage::stager {

// Which programs are at work in one repository of the view. One git command passes through states that must not be
// tidied up under it: `git reset` writes the old index back before it moves the branch. Thread-safe.
class GitProcesses {
 public:
  enum class Activity { reads, writes, packs_refs };

  // Returns when the command that the thread belongs to began.
  Time note(pid_t thread, Activity activity);
  bool is_busy(Activity activity) const;
  // When the oldest git command began that is busy writing.
  std::optional<Time> writing_since() const;
  bool knows(pid_t thread) const;
  // Forgets the commands that have ended. False if none is left.
  bool forget_ended();
  void forget_all();

 private:
  struct Thread {
    // For git, the outermost git above it, as `git stash` is for the `git reset` that it runs. Else the thread itself.
    pid_t command = 0;
    uint64_t start = 0;  // of the command, in clock ticks since boot
    bool is_git = false;
    Time began;                        // `start`, as a file's time
    std::array<int64_t, 3> last_ns{};  // by Activity; 0 for never
  };

  static Thread identify(pid_t thread);
  static bool is_running(const Thread& thread);
  static bool is_busy(const Thread& thread, Activity activity);

  mutable std::mutex mutex_;         // a leaf
  std::map<pid_t, Thread> threads_;  // guarded by mutex_
};

}  // namespace stage::stager
