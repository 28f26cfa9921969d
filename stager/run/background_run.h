#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "stager/run/request.h"

namespace stage::run {

// What a race keeps of a run.
struct RunResult {
  std::optional<int> exit_code;  // nothing if `stage` itself failed
  std::string error, remedy;     // then why
  std::string run_id;
  std::string bundle_sha256;
  std::string output;  // the end of it
  int64_t duration_ms = 0;
  uint64_t changed_files = 0;
  uint64_t rule_hits = 0;
};

// A run in a process of its own, without input or terminal. The caller has no threads and no open catalogue, and has
// blocked SIGTERM.
class BackgroundRun {
 public:
  BackgroundRun(const store::Stage& stage, RunRequest& request);
  // Ends it, and waits until its view is unmounted.
  ~BackgroundRun();

  // Asks it to end.
  void cancel() const;
  // Nothing while it goes on.
  std::optional<RunResult> poll();

 private:
  Fd report_;
  pid_t pid_ = 0;  // 0 once it has been waited for
};

}  // namespace stage::run
