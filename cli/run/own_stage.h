#pragma once

#include "cli/context.h"

namespace stage::cli {

// Inside `stage run` only the run's own stage can be reached, so this throws a usage error if -s, -C or --new means
// another. Outside it does nothing.
void require_own_stage(const Context& context);

}  // namespace stage::cli
