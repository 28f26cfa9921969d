#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "stager/run/contest.h"
#include "stager/run/fingerprint.h"
#include "stager/run/sandbox_options.h"

// `stage race`: several commands, each in a fork of one stage, judged by one check.
namespace stage::run {

struct RaceOutcome {
  std::optional<uint32_t> mark;  // the checkpoint of the source that the forks began at
  Fingerprint before, after;     // of the source
  int interruption = 0;          // the signal that cut the race short
  bool is_pinned = false;
};

class Race {
 public:
  // All three must outlive it.
  Race(const SandboxOptions& sandbox, const Invoker& invoker, const control::ViewOptions& view)
      : sandbox_(sandbox), invoker_(invoker), view_(view) {}

  // `command` is a shell command. If it starts an agent, it gets that agent's profile.
  void add_candidate(std::string name, std::string command);
  const Candidates& candidates() const { return candidates_; }

  struct Options {
    std::string check;  // a shell command
    size_t jobs = 1;
    bool keeps_failures = false;
    // Gives a copy of the source on another base, for the forks to start from; null to start from the source itself.
    std::function<std::unique_ptr<Throwaway>()> pinned_copy;
    std::function<void(const Candidate&)> on_fork;
  };
  // Keeps the forks that pass. The others last as long as this object.
  RaceOutcome run(const store::Stage& source, const Options& options);

 private:
  const SandboxOptions& sandbox_;
  const Invoker& invoker_;
  const control::ViewOptions& view_;
  Candidates candidates_;
  RunRequest check_;
  std::optional<Contest> contest_;  // it holds back the signals, also while the results are printed
  std::unique_ptr<Throwaway> pinned_;
};

}  // namespace stage::run
