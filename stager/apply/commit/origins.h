#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "data/renamed_origins.h"
#include "stager/apply/commit/images.h"
#include "state/state.h"

namespace stage::stager {

// Has the other stages of the workspace expand their moved directories and hard links, while those are still there.
void expand_siblings(const store::Stage& own);

// For a workspace file that is about to be moved or given other attributes. If some stage's file lies over it, that
// gets all of its checksums, by which it will still be known.
void finish_checksums(const layer::DataStore& data, const layer::Version& version);

// Copies into the data store the files that some moves displace and that are still borrowed. The copies are not yet
// durable. Where the moves only rename much, it notes the new paths instead. It points into both arguments.
class Origins {
 public:
  Origins(const std::vector<PlannedMove>& moves, const Roots& roots);

  // For each stage of the workspace, now and at each mark.
  void preserve_all();
  // For what a paused view has come to borrow since.
  void preserve(store::Volume volume, const layer::State& present);

 private:
  void find_renames();
  // `may_follow` is false for a stage that might not see the new path.
  void keep_once(store::Volume volume, const layer::Origin& origin, bool may_follow);
  void save_renames();

  const std::vector<PlannedMove>& moves_;
  const Roots& roots_;
  layer::DataStore data_;
  layer::RenamedOrigins renamed_;
  bool has_new_renames_ = false;
  std::unordered_map<std::string_view, const PlannedMove*> renames_;  // by the old path, which the move takes away
  std::map<store::Volume, std::unordered_set<std::string_view>> displaced_;
  std::unordered_set<const PlannedMove*> noted_renames_;
  std::unordered_set<std::string> kept_;
};

}  // namespace stage::stager
