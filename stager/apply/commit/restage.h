#pragma once

#include "layer/snapshot.h"
#include "stager/history/plan.h"

// What becomes of the stage when a plan is taken back.
namespace stage::stager {

// After an apply has been taken back, or for a discard: stages each settled path again as `before` had it. One that has
// been staged anew since stays, on its old base.
layer::Transaction restage(const Plan& plan, const layer::Snapshot& before, const layer::State& present);

// After the moves of an apply have been rolled back: has the bases of the files that went and came back match again.
layer::Transaction refresh_bases(const Plan& plan, const layer::Workspace& workspace, store::Volume volume,
                                 const layer::State& present);

}  // namespace stage::stager
