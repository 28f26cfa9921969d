#include "stager/run/inside.h"

#include <fmt/core.h>

#include "base/text.h"

namespace stage::run {
namespace {

// NAME:WORKSPACE. No stage's name holds a colon.
constexpr const char* kOwnStageVariable = "STAGE_SANDBOX";

}  // namespace

void name_own_stage(sandbox::Environment& environment, const store::Stage& stage, const std::string& workspace) {
  environment.inject(kOwnStageVariable, fmt::format("{}:{}", stage.name(), workspace));
}

std::optional<OwnStage> own_stage() {
  const auto own = environment_variable(kOwnStageVariable);
  if (!own || !environment_variable(kSandboxVariable)) return std::nullopt;
  const size_t colon = own->find(':');
  return OwnStage{own->substr(0, colon), own->substr(colon + 1)};
}

}  // namespace stage::run
