#pragma once

#include "layer/snapshot.h"
#include "stager/history/plan.h"

namespace stage::stager {

// A record answers for the names that its inode has in the workspace, so a move there can part names that were one
// file in the view, or change their count. This mends `steps`, which settle the moves of `plan` in `present`: the names
// of each such file are staged outright. `applied` is the plan itself, or the one that it takes back.
void keep_names_linked(layer::Transaction& steps, const Plan& plan, const Plan& applied, const layer::Snapshot& volume,
                       const layer::State& present);

}  // namespace stage::stager
