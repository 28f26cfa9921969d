#pragma once

#include "state/lower.h"
#include "state/state.h"
#include "state/wanted_view.h"

namespace stage::layer {

// The smallest state that shows the wanted view over `lower` (see normal_form.h). It has no marks. It takes its
// counters, and the ids of parent directories, from `present`. Throws Error if a wanted path lies under one that is
// wanted as a file.
State least_state(const State& present, const WantedView& wanted, const Lower& lower);

// The steps that turn `present` into least_state(). Each verb that changes a stage, such as apply, discard or restore,
// only says which view it wants, and leaves the rules of state.h to this function.
Transaction rebase(const State& present, const WantedView& wanted, const Lower& lower);

}  // namespace stage::layer
