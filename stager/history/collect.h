#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/stage.h"

namespace stage::stager {

struct CollectOptions {
  std::optional<int64_t> older_than_ms;   // remove the checkpoints that are, but for those that `undo` needs
  std::optional<std::string> only_stage;  // whose checkpoints; otherwise every stage's
};

struct Collected {
  uint64_t bytes = 0;
  size_t checkpoints = 0;
  size_t stages = 0;     // throwaways whose makers died
  bool is_whole = true;  // false if other commands kept reading the data, so that none of it was freed
};

// `stage gc`, for the workspace of a stage that need not exist. Adds to `collected`.
void collect_garbage(const store::Stage& any, const CollectOptions& options, Collected& collected);

}  // namespace stage::stager
