#pragma once

#include <poll.h>

#include <cstdint>
#include <deque>
#include <list>
#include <span>
#include <string>
#include <vector>

#include "stager/run/live_run.h"

namespace stage::cli {

// Prints the hosts that a stage's runs are refused, and keeps each as a question until it is answered or allowed.
class RefusedHosts {
 public:
  // How often to call take(), so that new runs are found.
  static constexpr int kBetweenLooksMs = 100;

  RefusedHosts(store::Stage stage, bool json, bool color) : stage_(std::move(stage)), json_(json), color_(color) {}

  void add_waits(std::vector<pollfd>& waits) const;
  // Handles what poll() reported on the entries that add_waits() appended. True if it printed something.
  bool take(std::span<const pollfd> waits);

  // The number of the oldest question, or 0.
  uint64_t question() const { return questions_.empty() ? 0 : questions_.front().number; }
  void prompt() const;
  void answer(bool allow);

 private:
  struct Watched {
    run::LiveRun run;
    Fd socket;  // empty once the run has ended
  };
  struct Question {
    uint64_t number;
    run::LiveRun run;
    std::string target;
  };

  void find_runs();
  bool take_notice(Watched& watched);
  void show_refusal(const run::LiveRun& run, const std::string& target, const std::string& reason,
                    const std::string& remedy);
  void show_answer(const run::LiveRun& run, const std::string& target, bool allowed) const;

  const store::Stage stage_;
  const bool json_;
  const bool color_;
  std::list<Watched> runs_;
  std::deque<Question> questions_;
  uint64_t asked_ = 0;
  int64_t next_look_ns_ = 0;
};

}  // namespace stage::cli
