#pragma once

#include <poll.h>
#include <termios.h>

#include <string>
#include <utility>

#include "base/fd.h"

namespace stage::sandbox {

// Joins this process's terminal to a pseudo-terminal in the sandbox. If both our input and our output are the terminal,
// the inner one gets every key, and edits lines and sends signals. Otherwise ours goes on doing so, for the rest of
// the pipeline. SIGTTIN and SIGTTOU must be blocked.
class InnerTerminal {
 public:
  InnerTerminal(Fd master, Fd commands_end);
  InnerTerminal(const InnerTerminal&) = delete;
  InnerTerminal& operator=(const InnerTerminal&) = delete;
  ~InnerTerminal() { restore_modes(); }

  int commands_end() const { return commands_end_.get(); }
  bool has_the_keys() const { return is_raw_; }

  // What to poll, for the user's input and for the inner terminal; then what came of it.
  std::pair<pollfd, pollfd> waits() const;
  void relay(short input_events, short inner_events);
  // With a new size, or with having been stopped.
  void catch_up();
  // For when the command has ended or stopped: shows what it wrote last, and gives our terminal its modes back.
  void show_the_rest();

 private:
  bool is_in_foreground() const;
  bool show_some() const;
  void restore_modes();

  const Fd master_;
  const Fd commands_end_;
  const bool is_interactive_;
  int screen_ = -1;  // one of our streams that is the terminal
  termios modes_{};  // of ours, as they were
  bool is_raw_ = false;
  bool reads_input_ = false;
  std::string typed_;  // and not yet taken by the inner terminal
};

}  // namespace stage::sandbox
