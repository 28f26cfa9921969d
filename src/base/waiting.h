#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/fd.h"
#include "base/socket.h"

// A verb waits for another process for as long as that process is running. It gives up on one that is stopped, as by
// Ctrl-Z, since that might never go on.
namespace stage {

// The cause of each Error that gives up in this way.
constexpr int kStalled = ETIMEDOUT;

// Whether the process is stopped by a signal, a debugger or a frozen cgroup.
bool is_stopped(pid_t pid);
// The processor time that the process has used, in clock ticks; nothing if we cannot see the process.
std::optional<uint64_t> ticks_used_by(pid_t pid);
// "process 12 (stage apply)", safe for a terminal.
std::string describe_process(pid_t pid);

// Tells a process that stays stopped from one that a tracer or a throttle holds up for a moment.
class StopWatcher {
 public:
  explicit StopWatcher(int64_t patience_ms = 2000) : patience_ms_(patience_ms) {}

  // Call this repeatedly with the process that we wait for, or 0. It returns true once the same process has been
  // stopped for `patience_ms` without using the processor.
  bool stays_stopped(pid_t pid);
  // Does the same check on the holder of the lock on `fd`, and throws an Error if that stays stopped. Until then it
  // returns whether a stopped process holds the lock.
  bool check_lock(int fd, LockMode wanted);

 private:
  int64_t patience_ms_;
  pid_t pid_ = 0;
  std::optional<uint64_t> ticks_;
  int64_t since_ns_ = 0;
};

// lock_file() calls this if the lock is taken. After five seconds it tells the user which process it waits for.
void wait_for_lock(int fd, LockMode mode);
// For a server, which has nobody to report to: from now on this process waits for a lock however long that takes.
void wait_for_locks_for_ever();

// As in socket.h, but they call `while_waiting`, which may throw, ten times a second.
using WhileWaiting = std::function<void()>;
void send_message(int socket, const Message& message, const WhileWaiting& while_waiting);
std::optional<Message> receive_message(int socket, size_t limit, const WhileWaiting& while_waiting);

}  // namespace stage
