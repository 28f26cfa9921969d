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
  std::vector<std::string> skipped;  // new directories that were left out of the workspace's snapshot
};

// Visits the checkpoints in `marks`, oldest first, in one pass over the journal. New directories for which `skips` is
// true, such as node_modules, are left out to save time. If `visit` returns false, it is called again for that
// checkpoint with nothing left out.
void for_each_moment(const store::Stage& stage, const std::vector<layer::Mark>& marks,
                     const std::function<bool(const std::string& directory)>& skips,
                     const std::function<bool(const Moment& moment)>& visit);

}  // namespace stage::pack
