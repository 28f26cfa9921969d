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
  Limits limits;  // as the kernel reported them
  Output output;
  std::optional<Traffic> traffic;            // if the run had a network of its own
  std::optional<SshAgentTraffic> ssh_agent;  // if the user's agent was lent
  uint64_t execs = 0;                        // commands that `stage exec` started beside it

  // The exit code as a shell would report it.
  int exit_code() const;
};

// Supervises one confined command. From its construction on, signals to this process are passed to the command. So
// construct it before any thread that would take signals, and after starting any process that must not inherit them
// blocked.
class Sandbox {
 public:
  // An `attached` command gets our streams and terminal. A detached command is ended by the signals that would end us.
  explicit Sandbox(bool attached);
  // Waits until the namespaces are gone. The kernel tears them down while the caller records the run.
  ~Sandbox();

  // Returns once no process of the command is left. Throws Error, without starting the command, if the plan cannot be
  // carried out in full.
  Outcome run(const Plan& plan);

 private:
  class Supervisor;
  std::unique_ptr<Supervisor> supervisor_;
};

}  // namespace stage::sandbox
