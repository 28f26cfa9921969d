#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/environment.h"
#include "sandbox/layout.h"
#include "sandbox/plan.h"

namespace stage::bundle {

// How a run's command was to be confined. It borrows from the run's request.
struct Confinement {
  const sandbox::Plan& plan;
  const sandbox::Layout& layout;
  const sandbox::Environment& environment;
  const std::string& prefix;           // where in the workspace the command starts
  std::optional<std::string> profile;  // its name
  std::vector<std::string> profile_args;
};

}  // namespace stage::bundle
