#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/environment.h"
#include "sandbox/layout.h"
#include "sandbox/plan.h"

namespace stage::bundle {

// How a run's command was to be confined. The references point into the run's request.
struct Confinement {
  const sandbox::Plan& plan;
  const sandbox::Layout& layout;
  const sandbox::Environment& environment;
  const std::string& prefix;           // the command's working directory, relative to the workspace
  std::optional<std::string> profile;  // the name of the agent's profile
  std::vector<std::string> profile_args;
};

}  // namespace stage::bundle
