#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/signals.h"
#include "stager/changes/home_work.h"
#include "stager/run/background_run.h"
#include "stager/run/throwaway.h"

namespace stage::run {

// One candidate of `stage race`, given with --try.
struct Candidate {
  std::string name;
  std::string command;
  RunRequest request;
  std::optional<Throwaway> fork;
  // Each is nothing until it has run to its end.
  std::optional<RunResult> attempt, check;
  // What it did in other projects under $HOME, if that goes with its fork.
  std::vector<stager::HomeWork> dropped_work;

  bool passed() const { return check && check->exit_code == 0; }
};

using Candidates = std::deque<Candidate>;

// Runs each candidate in its own fork of one state, and then the check in a throwaway fork of each result.
class Contest {
 public:
  // From here on SIGINT, SIGTERM and SIGHUP end the runs, not this process.
  Contest(Candidates& candidates, RunRequest& check, size_t jobs);

  // Forks `source` once for each candidate, and never under the name `reserved`. Returns the checkpoint of `source`
  // that they all start from, or nothing if it has no history.
  std::optional<uint32_t> fork_all(const store::Stage& source, const std::string& reserved);
  // Returns the signal that cut it short, or 0. Nothing is mounted or running then.
  int run();

 private:
  struct Job;
  // Starts the job's next run if its last one has ended. False once the job is done.
  bool advance(Job& job);
  void wait_for_signal() const;

  Candidates& candidates_;
  RunRequest& check_;
  size_t jobs_;
  sandbox::Signals signals_;
  int interruption_ = 0;
};

}  // namespace stage::run
