#pragma once

#include "stager/history/plan.h"
#include "stager/history/view_edit.h"

// What becomes of the stage when an apply or a discard is taken back.
namespace stage::stager {

// Stages each path that `taken_back` settled as it was before. One that has been staged anew since stays, on its old
// base. `undo` has the moves that took an apply back, and none for a discard.
void restage(ViewEdit& edit, const Plan& taken_back, const Plan& undo, store::Volume volume);

// After the moves of an apply have been rolled back: has the bases of the files that went and came back match again.
layer::Transaction refresh_bases(const Plan& plan, const layer::Workspace& workspace, store::Volume volume,
                                 const layer::State& present);

}  // namespace stage::stager
