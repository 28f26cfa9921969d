#pragma once

#include "state/lower.h"
#include "state/state.h"
#include "state/wanted_view.h"

namespace stage::layer {

// The least state that shows the wanted view over `lower`: see normal_form.h. It has the marks of none, and the
// counters of `present`, from which it also takes the ids of the directories on the way. Throws Error if a path is
// wanted under one that is wanted as a file.
State least_state(const State& present, const WantedView& wanted, const Lower& lower);

// The steps that take `present` there. Every verb that changes a stage from outside says only which view it wants, and
// leaves the rest to this.
Transaction rebase(const State& present, const WantedView& wanted, const Lower& lower);

}  // namespace stage::layer
