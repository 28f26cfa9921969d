#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/error.h"
#include "sandbox/controls.h"
#include "sandbox/plan.h"
#include "sandbox/streams.h"
#include "sandbox/traffic.h"

namespace stage::sandbox {

struct Outcome {
  enum class End { exited, signaled, timed_out, unexecutable };

  End end = End::exited;
  int number = 0;  // the exit code, the signal, or the errno of exec
  std::vector<Control> confirmed;
  Limits limits;  // as they held
  Output output;
  std::optional<Traffic> traffic;            // if it had a network of its own
  std::optional<SshAgentTraffic> ssh_agent;  // if that was lent
  uint64_t execs = 0;                        // commands that `stage exec` started beside it

  // As a shell gives it.
  int exit_code() const;
};

// Supervises one confined command. From its construction on, this process's signals are the command's: so construct it
// before any thread that takes signals, and after starting any process that needs them.
class Sandbox {
 public:
  // An `attached` command has our streams and terminal. Any other is ended by the signals that would end us.
  explicit Sandbox(bool attached);
  // Waits until the namespaces are gone, which the kernel sees to while the caller records the run.
  ~Sandbox();

  // Returns once no process of the command's is left. Throws Error, with the command never started, if the plan cannot
  // be carried out in full.
  Outcome run(const Plan& plan);

 private:
  class Supervisor;
  std::unique_ptr<Supervisor> supervisor_;
};

}  // namespace stage::sandbox
