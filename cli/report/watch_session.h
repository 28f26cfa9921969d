#pragma once

#include <deque>
#include <list>
#include <string>

#include "cli/report/watch_hosts.h"
#include "control/client.h"
#include "control/watchers_protocol.h"

namespace stage::cli {

// Prints the events of stages' servers, and answers their questions with lines from standard input, oldest first. A
// program is blocked on each question of an `ask` rule, so those go before the questions about refused hosts.
class WatchSession {
 public:
  // With `names_stages`, each line of text says which stage it is about.
  WatchSession(bool json, bool color, bool names_stages);

  // `client` is connected to the stage's server, which is followed until it goes.
  void add(const store::Stage& stage, control::Client client);
  bool follows(const store::Stage& stage) const;
  // Waits up to `timeout_ms` for events or input, and handles what has arrived.
  void step(int timeout_ms);

 private:
  struct Followed {
    store::Stage stage;
    control::Client client;
    RefusedHosts hosts;
    bool is_announced = false;
  };
  struct Question {
    Followed* from;
    control::Notice notice;
  };

  // False if the server has gone.
  bool take_from(Followed& followed, std::span<const pollfd> ready);
  void take(Followed& from, const control::Notice& notice);
  void forget(const Followed& gone);
  std::string line_prefix(const Followed& from) const;
  void show_event(const Followed& from, const observe::Event& event) const;
  void show_dropped(const Followed& from, uint64_t count) const;
  void add_question(Followed& from, const control::Notice& question);
  void begin_question() const;
  void close_question(const Followed& from, uint64_t number, bool allowed);
  void prompt() const;
  void read_input();
  void answer_from_input();
  // The stage whose refused host is asked about now, if any.
  Followed* stage_with_host_question();
  void ask_about_hosts(bool has_scrolled);

  const bool json_;
  const bool color_;
  const bool names_stages_;
  const bool is_interactive_;  // standard input is a terminal
  std::list<Followed> followed_;
  std::deque<Question> questions_;
  bool answered_ = false;  // we have answered the first question, and the server has yet to confirm that
  // The question about a host that was shown last, if nothing was asked since.
  std::pair<const Followed*, uint64_t> shown_host_;
  std::string input_;
  bool input_ended_ = false;
};

}  // namespace stage::cli
