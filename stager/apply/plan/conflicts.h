#pragma once

#include <optional>
#include <string>

#include "stager/changes/changes.h"

namespace stage::stager {

// Sets `conflict` on each change that would stop an apply. `changes` are all of the snapshot's, classified.
void mark_conflicts(Changes& changes, const layer::Snapshot& snapshot);

}  // namespace stage::stager
