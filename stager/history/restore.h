#pragma once

#include <cstdint>

#include "layer/snapshot.h"
#include "stager/history/view_edit.h"
#include "store/stage.h"

namespace stage::stager {

// Brings the stage back to a checkpoint, mounted or not, and tells `undo`. Returns the checkpoint that it made first,
// of where the stage stood.
uint32_t restore(const store::Stage& stage, uint32_t target);

// The steps that make the view that of a checkpoint.
layer::Transaction go_back_to(const layer::Snapshot& checkpoint, ViewEdit& edit);

}  // namespace stage::stager
