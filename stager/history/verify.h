#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/history/plan.h"
#include "store/stage.h"

namespace stage::stager {

struct Damage {
  // What the damage affects: "stage", "home", "checkpoint @3", "undo", "base", "catalogue", "guards", "labels" or
  // "renames".
  std::string part;
  std::optional<std::string> path;  // not set if the whole part is affected
  std::string problem;              // a sentence, ready to print
};

struct Verification {
  uint64_t files = 0;  // versions of files that were read
  std::vector<Damage> damage;
};

// Reads all that the stage has stored, and changes none of it.
Verification verify_stage(const store::Stage& stage);

// Throws Error, with cause EIO, unless the file at `kept` holds what the move displaced.
void require_sound_displaced_file(const PlannedMove& move, const std::string& kept);

}  // namespace stage::stager
