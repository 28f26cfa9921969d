#pragma once

#include <deque>
#include <string>

#include "cli/report/watch_hosts.h"
#include "control/watchers_protocol.h"

namespace stage::cli {

// Prints what servers tell, and answers their questions from standard input, oldest first, a line each. A
// program is waiting for each of those, so they go before the questions about refused hosts.
class WatchSession {
 public:
  WatchSession(const store::Stage& stage, bool json, bool color);

  // Returns when the server has gone. `greeting` is said once no event can be missed any more.
  void follow(int socket, const std::string& greeting);

 private:
  void take(const control::Notice& notice);
  void show_event(const observe::Event& event) const;
  void show_dropped(uint64_t count) const;
  void add_question(const control::Notice& question);
  void begin_question() const;
  void settle(uint64_t number, bool allowed);
  void prompt() const;
  void read_input();
  void answer_from_input(int socket);
  bool asks_of_host() const;
  void go_through_hosts(bool has_scrolled);

  const bool json_;
  const bool color_;
  const bool typed_;  // standard input is a terminal
  std::deque<control::Notice> questions_;
  bool answered_ = false;  // the first of them has our answer, which the server has yet to confirm
  RefusedHosts hosts_;
  uint64_t shown_host_ = 0;  // the question about a host that was shown last, if nothing was asked since
  std::string input_;
  bool input_ended_ = false;
};

}  // namespace stage::cli
