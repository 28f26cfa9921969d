#pragma once

#include <optional>

#include "stager/changes/overview.h"

namespace stage::bundle {

// What a stage held when a run ended, or holds now.
struct StagedFiles {
  StagedFiles(const store::Stage& stage, std::optional<uint32_t> end, const policy::Rules& rules);

  std::optional<uint32_t> mark;
  stager::Overview overview;  // its changes are already marked as ignored or guarded
  size_t in_git_volume = 0;
  size_t commits = 0;  // the number of commits that only the stage has, in either volume
};

}  // namespace stage::bundle
