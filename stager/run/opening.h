#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/manifest.h"
#include "stager/pin/pin.h"
#include "store/stage.h"

// Checks and notices for a stage that `mount`, `run` or `race` is about to use.
namespace stage::run {

// Throws Error if the workspace is missing, or lies in the state directory.
void require_usable_workspace(const store::Stage& stage);
// Creates the stage unless it exists, and notes where and on which HEAD it is being used. `base` is asked only for a
// new stage, and gives nothing for a live one. For a stage that exists, `check_existing` may throw, and it returns
// false.
bool open_stage(const store::Stage& stage, const std::function<std::optional<stager::PinRequest>()>& base,
                const std::function<void()>& check_existing);
// For a stage that exists: throws Error if -b, --base or --pin asks for another base than it has.
void require_same_base(const store::Stage& stage, const std::optional<std::string>& branch,
                       const std::optional<std::string>& revision, const std::vector<std::string>& held);

// A sentence saying that a stage with changes is resumed; empty if it has none.
std::string resumption_notice(const store::Stage& stage);
// "branch fix based on commit 3f2a1c9", or "its base at a snapshot of the workspace".
std::string describe_base(const layer::BaseInfo& info);

}  // namespace stage::run
