#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "base/fd.h"
#include "observe/recorder.h"
#include "policy/policy.h"

namespace stage::control {

// The server's side of `stage watch`: live events out, answers to `ask` rules in. Thread-safe, and no call waits for a
// watcher.
class Watchers {
 public:
  Watchers(observe::Recorder& recorder, const policy::Rules& rules,
           std::chrono::milliseconds patience = std::chrono::seconds(60));
  // Every open question is denied.
  ~Watchers();

  // Takes over a control connection whose "watch" request has been answered.
  void add(Fd socket);
  uint32_t count() const;

  struct Question {
    const observe::Path* path;
    const policy::Verdict* verdict;
    observe::Op op;
    pid_t thread;
  };
  // Returns the answer if it needs no asking: yes if the user has said "always" for the file or its rules, and no while
  // nobody watches.
  std::optional<bool> standing_answer(const Question& question) const;
  // Asks the watchers, and calls `answered` exactly once, from another thread and with no lock held. The answer is no
  // if none comes within `patience`, or if the last watcher leaves.
  void ask(const Question& question, std::function<void(bool allowed)> answered);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stage::control
