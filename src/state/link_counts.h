#pragma once

#include "state/lower.h"
#include "state/state.h"

namespace stage::layer {

// A step of rebase(). It sets each file's link count to its number of names, and gives each hard-linked workspace inode
// the records that it needs. In the view, the unclaimed names of such an inode are the same file as the record that
// came from it. So:
//  - A record that cannot stand for those names, as when its id is not the inode's, gets entries for them.
//  - An inode that has only lost names gets a record without an entry, for its count.
//  - An inode whose names and contents are as in the workspace gets no record.
void count_links(State& state, const Lower& lower);

}  // namespace stage::layer
