#pragma once

#include <cstdint>
#include <set>

#include "store/stage.h"

namespace stage::stager {

// Removes the pinned bases of a workspace that no stage, checkpoint or undo entry needs, and that no process has open.
// Gives the bytes freed. The caller holds the exclusive lease.
uint64_t free_bases(const store::Stage& any);

// The bases that the stage, its checkpoints and its undo history need. Throws Error if a journal is damaged.
std::set<uint32_t> bases_needed_by(const store::Stage& stage);

// The disk space that a stage's bases take beyond the workspace's own files. A base that is needed for several reasons
// counts under the first.
struct BaseSizes {
  uint64_t present = 0;
  uint64_t undo = 0;
  uint64_t checkpoints = 0;
};
// The sizes are cached, and measured again when the stage gains a base or an undo entry, and after gc.
BaseSizes sizes_of_bases(const store::Stage& stage);

}  // namespace stage::stager
