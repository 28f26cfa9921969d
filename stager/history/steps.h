#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "stager/diff/deltas.h"
#include "store/stage.h"

namespace stage::stager {

// A step, as `stage log` shows it, is all that happened between one checkpoint and the next. This is its size, over
// both applied volumes. A file that came and went, a new mtime alone and a refreshed git index do not count.
struct StepSize {
  size_t files = 0;    // outside git directories; a move counts once, and a directory only if nothing in it does
  size_t in_git = 0;   // the same count inside git directories
  uint64_t bytes = 0;  // the size of the files that were written

  bool is_empty() const { return files == 0 && in_git == 0; }
};

// The key of the step that no checkpoint has ended yet.
constexpr uint32_t kOpenStep = 0;

// Returns the size of each step, by the id of the checkpoint that ends it. The cost follows the journal's length, and
// not the number of checkpoints.
std::map<uint32_t, StepSize> measure_steps(const store::Stage& stage);
StepSize measure_open_step(const store::Stage& stage);

// Gives the id of each checkpoint, oldest first, and what its step changed in the snapshot's volume. The deltas last
// only for the call.
void for_each_step(const layer::Snapshot& snapshot, const std::function<void(uint32_t end, Deltas deltas)>& visit);

}  // namespace stage::stager
