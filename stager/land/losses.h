#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stager/history/only_copies.h"
#include "store/stage.h"

namespace stage::stager {

// What removing a stage would lose, apart from its layer over $HOME.
struct Losses {
  size_t changes = 0;                  // 0 if all of its work has landed
  std::vector<std::string> leftovers;  // if it has, the changed paths that git does not track
  std::vector<OnlyCopy> only_copies;   // in its undo history; looked for only if `changes` is 0
};

// It stops looking for only copies soon after it has found `most_copies`.
Losses losses_if_removed(const store::Stage& stage, size_t most_copies);

// Whether `rm --clean` should try to remove the stage: it holds nothing, nothing uses it, and it has been unchanged for
// `age_ms`, if that is given.
bool is_unused(const store::Stage& stage, std::optional<int64_t> age_ms);

}  // namespace stage::stager
