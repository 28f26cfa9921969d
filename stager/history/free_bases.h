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

// What a stage's bases take on disk beside the workspace's own files. A base that several need counts for the first.
struct BaseSizes {
  uint64_t present = 0;
  uint64_t undo = 0;
  uint64_t checkpoints = 0;
};
// As they were when the stage last gained a base or an undo entry, or at the last gc.
BaseSizes sizes_of_bases(const store::Stage& stage);

}  // namespace stage::stager
