#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "control/view_options.h"
#include "layer/companion.h"
#include "observe/recorder.h"
#include "policy/policy.h"
#include "store/stage.h"

namespace stage::fusefs {

struct ServerOptions {
  std::string mount_point;  // absolute; empty for the stage's own
  control::ViewOptions view;
  // For `stage run`: the server ends when the last attached run has left, or its starter dies before attaching.
  // Otherwise the mount is a run of its own, and ends with a mark.
  bool for_runs = false;
  layer::MakeCompanion make_companion;  // makes the git companion of each volume
  // The bytes that count towards `view.max_size`.
  std::function<uint64_t(const store::Stage&)> measure;
  bool is_users_first = false;  // with `for_runs`: `path` or `edit` starts it, and runs may join later
  bool outlives_runs = true;    // it stays after the last run while a verb or a program is using the view
  pid_t starter = 0;            // start_server sets it
};

// Mounts an existing stage and serves it until it is unmounted, calling `ready` once the view answers.
void serve(const store::Stage& stage, const ServerOptions& options, const std::function<void()>& ready);

// The same in a detached process; returns once the view answers, or throws what went wrong there (with cause EBUSY if
// the stage is mounted already). It forks, so call it before starting a thread or opening the catalogue.
void start_server(const store::Stage& stage, const ServerOptions& options);

}  // namespace stage::fusefs
