#pragma once

#include "stager/history/plan.h"
#include "stager/history/view_edit.h"

// What becomes of the stage when an apply or a discard is taken back.
namespace stage::stager {

// Stages each path of the plan `taken_back` again, as it was before that plan. A path that has been staged again since
// keeps its newer version, and gets its old base back. `undo` has the moves that took an apply back, and none for a
// discard.
void restage(ViewEdit& edit, const Plan& taken_back, const Plan& undo, store::Volume volume);

// Call this after the moves of an apply have been rolled back. Moving a file away and back changes its ctime, so this
// updates the bases, lest the files look edited.
layer::Transaction refresh_bases(const Plan& plan, const layer::Workspace& workspace, store::Volume volume,
                                 const layer::State& present);

}  // namespace stage::stager
