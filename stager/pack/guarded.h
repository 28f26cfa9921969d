#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "policy/policy.h"
#include "store/stage.h"

namespace stage::pack {

struct Guarded {
  std::vector<std::string> paths;  // sorted; those of the git volume are under ".git"
  std::optional<Error> failure;    // why git could not read some commits
};

// Returns the paths that the stage or its commits have changed, and that a guard holds.
Guarded guarded_changes(const store::Stage& stage, const policy::Rules& rules,
                        std::optional<uint32_t> mark = std::nullopt);

}  // namespace stage::pack
