#pragma once

#include "layer/state.h"
#include "layer/workspace.h"

namespace stage::stager {

// Mends the tree of a state that was read from a damaged journal, and so may lack any of its transactions. An entry
// without a record gives way to the workspace's file, rather than read as a deletion. A record that no path leads to
// goes back to where it came from, or else into lost+found.
void salvage(layer::State& state, const layer::Workspace& workspace);

}  // namespace stage::stager
