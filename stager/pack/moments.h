#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stager/history/snapshots.h"

namespace stage::pack {

// The stage at one checkpoint.
struct Moment {
  stager::Snapshots& snapshots;
  const layer::Mark& mark;
  std::vector<std::string> skipped;  // the new directories that the workspace's snapshot lacks
};

// Visits the checkpoints in `marks`, oldest first, in one pass over the journal. What lies in a new directory that
// `skips` names costs nothing at each. If `visit` is false, it gets that checkpoint again with nothing skipped.
void for_each_moment(const store::Stage& stage, const std::vector<layer::Mark>& marks,
                     const std::function<bool(const std::string& directory)>& skips,
                     const std::function<bool(const Moment& moment)>& visit);

}  // namespace stage::pack
