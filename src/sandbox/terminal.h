#pragma once

#include <sys/types.h>
#include <termios.h>

#include "base/fd.h"

// Everything here needs SIGTTOU to be blocked.
namespace stage::sandbox {

// Makes a process group the foreground of the controlling terminal, if there still is one.
void give_terminal_to(pid_t group);

// The supervisor's controlling terminal. The command has a process group of its own, so that a shell in the sandbox can
// control jobs and `kill 0` stays inside; the terminal is lent to that group, and the supervisor stops when it stops.
class Terminal {
 public:
  // Without `attached`, or without a terminal, is_in_foreground() is always false.
  explicit Terminal(bool attached);
  ~Terminal() { take_back(); }

  bool exists() const { return static_cast<bool>(tty_); }
  bool is_in_foreground() const;
  bool is_lent() const { return lent_; }

  // Notes that the keeper is about to give the terminal to the command.
  void lend();
  void take_back();
  // Restores the terminal's modes after a command that was killed before it could do so.
  void restore_modes() const;

 private:
  Fd tty_;
  termios modes_{};
  bool has_modes_ = false;
  bool lent_ = false;
};

// Stops this process, or its whole group, with a job-control signal that is blocked. False if the process was not
// stopped, which happens when no shell is there to resume it. SIGCONT must be blocked.
bool suspend(int signal, bool whole_group);

}  // namespace stage::sandbox
