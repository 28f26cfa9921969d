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

// Makes the workspace's other stages record each file of their moved directories and each name of their hard links.
// That must happen before an apply takes those away.
void expand_siblings(const store::Stage& own);

// Call this before a workspace file is moved or given other attributes. A stage's large file may be built on it (see
// data/linked_origin.h). This computes the missing checksums of such a file, since its ctime will no longer prove that
// it is unchanged.
void finish_checksums(const layer::DataStore& data, const layer::Version& version);

// Call this once an undo has put files back. Their kept copies become standby copies, which unlike kept ones give way
// to the user's next save.
void release_kept_origins(const std::vector<PlannedMove>& moves, const Roots& roots);

// Keeps the workspace files that an apply displaces and that a stage or checkpoint still borrows, by copying them into
// the data store. The copies are not yet durable. For a large rename it notes the new paths instead. The object refers
// to both arguments of its constructor.
class Origins {
 public:
  Origins(const std::vector<PlannedMove>& moves, const Roots& roots);

  // Keeps what any stage of the workspace borrows, now or at any mark.
  void preserve_all();
  // Keeps what the stage has begun to borrow since preserve_all(). Call it while the view is paused.
  void preserve(store::Volume volume, const layer::State& present);

 private:
  void find_renames();
  // `may_follow` is false for a pinned stage, which would not see the file at its new path and so needs a copy.
  void keep_once(store::Volume volume, const layer::Origin& origin, bool may_follow);
  void save_renames();

  const std::vector<PlannedMove>& moves_;
  const Roots& roots_;
  layer::DataStore data_;
  layer::RenamedOrigins renamed_;
  bool has_new_renames_ = false;
  std::unordered_map<std::string_view, const PlannedMove*> renames_;  // keyed by the old path
  std::map<store::Volume, std::unordered_set<std::string_view>> displaced_;
  std::unordered_set<const PlannedMove*> noted_renames_;
  std::unordered_set<std::string> kept_;
};

}  // namespace stage::stager
