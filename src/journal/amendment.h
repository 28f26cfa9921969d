#pragma once

#include "state/transaction.h"
#include "store/stage.h"

// A mark names a state that the view really had. But an agent goes on working while the user reviews and fixes files in
// a difftool, so "what was reviewed, with the fixes" is a state that the view never had. It is stored as an internal
// mark with an *amendment*: a few steps in a file of their own, which every reader of the workspace volume at that mark
// applies too. A later mark keeps the blobs of those steps from being freed.
namespace stage::layer {

// The amendment of a mark, which is empty if it has none. Throws Error, with cause EIO, if the file is damaged.
Transaction read_amendment(const store::Stage& stage, uint32_t mark);
void write_amendment(const store::Stage& stage, uint32_t mark, const Transaction& steps);
void remove_amendment(const store::Stage& stage, uint32_t mark);

}  // namespace stage::layer
