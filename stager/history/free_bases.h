#pragma once

#include <cstdint>

#include "store/stage.h"

namespace stage::stager {

// Removes the pinned bases of a workspace that no stage, checkpoint or undo entry needs, and that no process has open.
// Gives the bytes freed. The caller holds the exclusive lease.
uint64_t free_bases(const store::Stage& any);

}  // namespace stage::stager
