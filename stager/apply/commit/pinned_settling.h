#pragma once

#include "stager/history/plan.h"

namespace stage::stager {

// The steps that an apply, or its undo, commits in a pinned stage. The view stays the same, but the stage moves to a
// base that has the applied files, or for an undo lacks them again. `applied` is the plan of the apply.
layer::Transaction settle_pinned(const store::Stage& stage, store::Volume volume, const layer::State& present,
                                 const Plan& applied, bool is_undone);

}  // namespace stage::stager
