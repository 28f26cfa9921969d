#pragma once

#include "state/transaction.h"
#include "store/stage.h"

// A mark is a moment that the view really had. What a user has read and fixed in a difftool may be none, since the
// agent works on meanwhile. It is an internal mark with an amendment: a few steps, in a file of their own, that
// whoever reads the workspace volume at that mark takes as well. A later mark keeps their blobs.
namespace stage::layer {

// Empty if the mark has none. Throws Error, with cause EIO, if the file is damaged.
Transaction read_amendment(const store::Stage& stage, uint32_t mark);
void write_amendment(const store::Stage& stage, uint32_t mark, const Transaction& steps);
void remove_amendment(const store::Stage& stage, uint32_t mark);

}  // namespace stage::layer
