#pragma once

#include <deque>
#include <list>
#include <string>

#include "cli/report/watch_hosts.h"
#include "control/client.h"
#include "control/watchers_protocol.h"

namespace stage::cli {

// Prints what servers tell, and answers their questions from standard input, oldest first, a line each. A
// program is waiting for each of those, so they go before the questions about refused hosts.
class WatchSession {
 public:
  // With `names_stages`, each line of text says which stage it is about.
  WatchSession(bool json, bool color, bool names_stages);

  // `client` is connected to the stage's server, which is followed until it goes.
  void add(const store::Stage& stage, control::Client client);
  bool follows(const store::Stage& stage) const;
  // Waits at most so long for news or input, and deals with it.
  void step(int timeout_ms);

 private:
  struct Followed {
    store::Stage stage;
    control::Client client;
    RefusedHosts hosts;
    bool is_greeted = false;
  };
  struct Question {
    Followed* from;
    control::Notice notice;
  };

  // False if the server has gone.
  bool take_from(Followed& followed, std::span<const pollfd> ready);
  void take(Followed& from, const control::Notice& notice);
  void forget(const Followed& gone);
  std::string lead_for(const Followed& from) const;
  void show_event(const Followed& from, const observe::Event& event) const;
  void show_dropped(const Followed& from, uint64_t count) const;
  void add_question(Followed& from, const control::Notice& question);
  void begin_question() const;
  void settle(const Followed& from, uint64_t number, bool allowed);
  void prompt() const;
  void read_input();
  void answer_from_input();
  // The stage whose refused host is asked about now, if any.
  Followed* asking_of_host();
  void go_through_hosts(bool has_scrolled);

  const bool json_;
  const bool color_;
  const bool names_stages_;
  const bool typed_;  // standard input is a terminal
  std::list<Followed> followed_;
  std::deque<Question> questions_;
  bool answered_ = false;  // the first of them has our answer, which the server has yet to confirm
  // The question about a host that was shown last, if nothing was asked since.
  std::pair<const Followed*, uint64_t> shown_host_;
  std::string input_;
  bool input_ended_ = false;
};

}  // namespace stage::cli
