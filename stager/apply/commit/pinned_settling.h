#pragma once

#include "stager/history/plan.h"

namespace stage::stager {

// What an apply, or its undo, does to a pinned stage: the view stays as it is, over a base that has the applied files
// or has them no more. `applied` is the plan of the apply.
layer::Transaction settle_pinned(const store::Stage& stage, store::Volume volume, const layer::State& present,
                                 const Plan& applied, bool is_undone);

}  // namespace stage::stager
