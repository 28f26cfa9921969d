#pragma once

#include <optional>
#include <string>

#include "policy/policy.h"
#include "store/stage.h"

namespace stage::stager {

// Returns a warning, escaped for a terminal, if `deny` rules hide files that git tracks, since git in the view takes
// those for deleted. The check matches every tracked path, so its answer is cached until the index or the rules change.
std::optional<std::string> denied_files_warning(const store::Stage& stage, const policy::Rules& rules);

}  // namespace stage::stager
