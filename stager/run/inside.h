#pragma once

#include <optional>
#include <string>

#include "sandbox/environment.h"
#include "store/stage.h"

// How `stage` inside a sandbox knows that it is in one, and in which stage.
namespace stage::run {

// Set inside `stage run`: the path of the socket that can only checkpoint.
constexpr const char* kSandboxVariable = "STAGE_CHECKPOINT_SOCKET";

// `workspace` is where the command finds the view.
void name_own_stage(sandbox::Environment& environment, const store::Stage& stage, const std::string& workspace);

struct OwnStage {
  std::string name;
  std::string workspace;
};

// What name_own_stage() told this process. Nothing outside a sandbox.
std::optional<OwnStage> own_stage();

}  // namespace stage::run
