#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "store/stage.h"

namespace stage::pack {

// The paths that the stage or its commits have changed, and that a guard holds. Sorted. Those of the git volume are
// under ".git".
std::vector<std::string> guarded_changes(const store::Stage& stage, const policy::Rules& rules,
                                         std::optional<uint32_t> mark = std::nullopt);

}  // namespace stage::pack
