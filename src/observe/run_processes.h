#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace stage::observe {

// Tells the processes of the attached runs from the user's own. A run's are the descendants of its `stage run`, which
// none of them can leave, since the sandbox adopts its orphans. Thread-safe.
class RunProcesses {
 public:
  void add(pid_t run);
  void remove(pid_t run);
  bool is_empty() const { return is_empty_.load(); }

  // While there is a run, a thread that cannot be seen from here counts as the run's.
  bool has(pid_t thread);

 private:
  bool look_up(pid_t thread, int depth);
  void forget_answers();

  std::mutex mutex_;  // guards runs_
  std::vector<pid_t> runs_;
  std::atomic<bool> is_empty_ = true;
  // By thread id: that id, the answer, and until when it holds, in one word each.
  std::array<std::atomic<uint64_t>, 1024> answers_{};
};

}  // namespace stage::observe
