#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/stage.h"

namespace stage::stager {

struct CollectOptions {
  // remove the runs and checkpoints that are older than this, unless `undo` needs them
  std::optional<int64_t> older_than_ms;
  std::optional<std::string> only_stage;  // remove only this stage's history; if not set, every stage's
  bool undo = false;                      // forget what `undo` could take back
  bool home = false;                      // empty the layer over $HOME
  bool force = false;                     // even if the undo history has the only copy of something
};

struct Collected {
  uint64_t bytes = 0;
  size_t checkpoints = 0;
  size_t runs = 0;
  size_t undo_entries = 0;
  bool lacked_room = false;  // the disk was too full even to remove something
  size_t stages = 0;         // temporary stages that were removed because their process had died
  bool is_whole = true;      // false if other commands kept reading the data, so that none of it was freed
};

// Does the work of `stage gc` for the workspace of `any`, a stage that need not exist. Adds the results to `collected`.
void collect_garbage(const store::Stage& any, const CollectOptions& options, Collected& collected);

}  // namespace stage::stager
