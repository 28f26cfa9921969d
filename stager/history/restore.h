#pragma once

#include <cstdint>

#include "layer/snapshot.h"
#include "stager/history/view_edit.h"
#include "store/stage.h"

namespace stage::stager {

// Brings the stage back to a checkpoint, whether it is mounted or not, and adds an undo entry. It first makes a
// checkpoint of the present state, and returns that.
uint32_t restore(const store::Stage& stage, uint32_t target);

// The steps that make the view show what a checkpoint showed.
layer::Transaction go_back_to(const layer::Snapshot& checkpoint, ViewEdit& edit);

}  // namespace stage::stager
