#pragma once

#include <vector>

#include "cli/context.h"
#include "observe/report.h"
#include "policy/policy.h"

namespace stage::cli {

// The checkpoints and the diff for the HTML report. It holds no content of a file that was under a `warn`, `ask` or
// `deny` rule in any mount of the stage, or is so today.
observe::Review review_for_page(Context& context, store::Catalogue& catalogue, const std::vector<std::string>& paths);

}  // namespace stage::cli
