#pragma once

#include "cli/context.h"
#include "stager/apply/apply.h"

namespace stage::cli {

// `stage apply --rebase`. Returns the exit code.
int run_apply_rebase(Context& context, const stager::ApplyOptions& options, bool as_json);

}  // namespace stage::cli
