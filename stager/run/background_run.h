#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "stager/run/request.h"

namespace stage::run {

// The outcome of one run, as `stage race` reports it.
struct RunResult {
  std::optional<int> exit_code;  // nothing if `stage` itself failed
  std::string error, remedy;     // set if `stage` itself failed
  std::string run_id;
  std::string bundle_sha256;
  std::string output;  // the last part of what the command printed
  int64_t duration_ms = 0;
  uint64_t changed_files = 0;
  uint64_t rule_hits = 0;
};

// A run in a process of its own, without input or terminal. The caller has no threads and no open catalogue, and has
// blocked SIGTERM.
class BackgroundRun {
 public:
  BackgroundRun(const store::Stage& stage, RunRequest& request);
  // Ends the run, and waits until its view is unmounted.
  ~BackgroundRun();

  // Asks the run to end, without waiting.
  void cancel() const;
  // The result, or nothing while the run is still going.
  std::optional<RunResult> poll();

 private:
  Fd report_;
  pid_t pid_ = 0;  // 0 once it has been waited for
};

}  // namespace stage::run
