#pragma once

#include "state/lower.h"
#include "state/state.h"

namespace stage::layer {

// For rebase(): gives each file the link count that its names add up to, and each workspace hard link the records that
// it needs. The names of an inode that no claim covers are the same file as the record that came from it. So:
//  - A record that cannot answer for those, as when its id is not the inode's, gets entries for them.
//  - An inode that has only lost names gets a record without an entry, for its count.
//  - One that is as the workspace has it gets none.
void count_links(State& state, const Lower& lower);

}  // namespace stage::layer
