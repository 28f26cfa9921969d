#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "base/clock.h"

namespace stage::stager {

// Tracks the programs that are working in one repository of the view, so that the companion does not clean up in the
// middle of a command. For example, `git reset` writes the old index back before it moves the branch, and must not be
// taken for finished in between. Thread-safe.
class GitProcesses {
 public:
  enum class Activity { reads, writes, packs_refs };

  // Notes a request of the thread, and returns when the command that it belongs to began.
  Time note(pid_t thread, Activity activity);
  bool is_busy(Activity activity) const;
  // Returns the start time of the oldest git command that is still writing.
  std::optional<Time> writing_since() const;
  bool knows(pid_t thread) const;
  // Forgets the commands that have ended. Returns false if none is left.
  bool forget_ended();
  void forget_all();

 private:
  struct Thread {
    // The process that stands for the whole command. For git that is the outermost git, such as the `git stash` that
    // runs a `git reset`. For any other program it is the thread itself.
    pid_t command = 0;
    uint64_t start = 0;  // when the command started, in clock ticks since boot
    bool is_git = false;
    Time began;                        // `start` as a wall-clock time, to compare with file times
    std::array<int64_t, 3> last_ns{};  // the time of its last request of each Activity; 0 for never
  };

  static Thread identify(pid_t thread);
  static bool is_running(const Thread& thread);
  static bool is_busy(const Thread& thread, Activity activity);

  mutable std::mutex mutex_;         // no other lock is taken under it
  std::map<pid_t, Thread> threads_;  // guarded by mutex_
};

}  // namespace stage::stager
