#pragma once

#include <optional>
#include <string>

#include "policy/policy.h"
#include "store/stage.h"

namespace stage::stager {

// A warning, safe for a terminal, if `deny` rules hide files that git tracks: git in the view takes them for deleted.
// The answer is kept until the index or the rules change, since finding it costs as much as the workspace is large.
std::optional<std::string> denied_files_warning(const store::Stage& stage, const policy::Rules& rules);

}  // namespace stage::stager
