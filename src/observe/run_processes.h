#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace stage::observe {

// Tells the processes of the attached runs from the user's own. A run's processes are the descendants of its `stage
// run`. None can escape that ancestry, since the sandbox adopts its orphans. Thread-safe.
class RunProcesses {
 public:
  void add(pid_t run);
  void remove(pid_t run);
  bool is_empty() const { return is_empty_.load(); }

  // True if the thread belongs to a run. While there is a run, a thread that /proc does not show counts as the run's.
  bool has(pid_t thread);

 private:
  bool look_up(pid_t thread, int depth);
  void forget_answers();

  std::mutex mutex_;  // guards runs_
  std::vector<pid_t> runs_;
  std::atomic<bool> is_empty_ = true;
  // A cache, indexed by thread id. Each word holds the id, the answer, and when the answer expires.
  std::array<std::atomic<uint64_t>, 1024> answers_{};
};

}  // namespace stage::observe
