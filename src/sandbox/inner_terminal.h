#pragma once

#include <poll.h>
#include <termios.h>

#include <string>
#include <utility>

#include "base/fd.h"

namespace stage::sandbox {

// Connects this process's terminal to a pseudo-terminal in the sandbox. If both stdin and stdout are the terminal, it
// goes into raw mode, and the inner terminal edits lines and sends signals. Otherwise our terminal keeps doing that,
// for the rest of the pipeline. SIGTTIN and SIGTTOU must be blocked.
class InnerTerminal {
 public:
  InnerTerminal(Fd master, Fd commands_end);
  InnerTerminal(const InnerTerminal&) = delete;
  InnerTerminal& operator=(const InnerTerminal&) = delete;
  ~InnerTerminal() { restore_modes(); }

  int commands_end() const { return commands_end_.get(); }
  bool has_the_keys() const { return is_raw_; }

  // waits() says what to poll, for the user's input and for the inner terminal. relay() takes the events that resulted.
  std::pair<pollfd, pollfd> waits() const;
  void relay(short input_events, short inner_events);
  // Call this after the window was resized, or after this process was stopped and continued.
  void catch_up();
  // Call this when the command has ended or stopped. It shows the remaining output, and restores our terminal's modes.
  void show_the_rest();

 private:
  bool is_in_foreground() const;
  bool show_some() const;
  void restore_modes();

  const Fd master_;
  const Fd commands_end_;
  const bool is_interactive_;
  int screen_ = -1;  // one of our streams that is the terminal
  termios modes_{};  // our terminal's original modes
  bool is_raw_ = false;
  bool reads_input_ = false;
  std::string typed_;  // input that the inner terminal has not taken yet
};

}  // namespace stage::sandbox
