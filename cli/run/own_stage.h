#pragma once

#include "cli/context.h"

namespace stage::cli {

// A usage error if -s, -C or --new means another stage, which cannot be reached from inside `stage run`. Does nothing
// outside.
void require_own_stage(const Context& context);

}  // namespace stage::cli
