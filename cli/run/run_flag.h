#pragma once

#include <optional>
#include <string>

#include "cli/context.h"
#include "cli/verb.h"
#include "stager/run/live_run.h"

namespace stage::cli {

// Which live run a verb means.
class RunFlag {
 public:
  void declare(Arguments& arguments);
  // Throws Error if there is none, or several. `start` is what to type instead if there is none, as "run --publish 80".
  run::LiveRun choose(Context& context, const std::string& start) const;

 private:
  std::optional<std::string> id_;
};

}  // namespace stage::cli
