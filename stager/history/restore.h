#pragma once

#include <cstdint>

#include "store/stage.h"

namespace stage::stager {

// Brings the stage back to a checkpoint, mounted or not, and tells `undo`. Returns the checkpoint that it made first,
// of where the stage stood.
uint32_t restore(const store::Stage& stage, uint32_t target);

}  // namespace stage::stager
