#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/stage.h"

namespace stage::stager {

struct CollectOptions {
  std::optional<int64_t> older_than_ms;   // remove the runs and checkpoints that are, but for those that `undo` needs
  std::optional<std::string> only_stage;  // whose history; otherwise every stage's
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
  size_t stages = 0;         // throwaways whose makers died
  bool is_whole = true;      // false if other commands kept reading the data, so that none of it was freed
};

// `stage gc`, for the workspace of a stage that need not exist. Adds to `collected`.
void collect_garbage(const store::Stage& any, const CollectOptions& options, Collected& collected);

}  // namespace stage::stager
