#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "stager/apply/commit/images.h"
#include "state/state.h"

namespace stage::stager {

// Has the other stages of the workspace expand their moved directories and hard links, while those are still there.
void expand_siblings(const store::Stage& own);

// Copies into the data store the files that some moves displace and that are still borrowed. The copies are not yet
// durable. It points into both arguments.
class Origins {
 public:
  Origins(const std::vector<Move>& moves, const Roots& roots);

  // For each stage of the workspace, now and at each mark.
  void preserve_all();
  // For what a paused view has come to borrow since.
  void preserve(store::Volume volume, const layer::State& present);

 private:
  void keep_once(store::Volume volume, const layer::Origin& origin);

  const Roots& roots_;
  layer::DataStore data_;
  std::map<store::Volume, std::unordered_set<std::string_view>> displaced_;
  std::unordered_set<std::string> kept_;
};

}  // namespace stage::stager
