#pragma once

#include <deque>
#include <map>
#include <vector>

#include "stager/changes/changes.h"
#include "stager/history/plan.h"
#include "stager/history/snapshots.h"

namespace stage::stager {

// A checkpoint knows nothing of the applies that came after it was made. Where one of those took a file from an earlier
// checkpoint, that file is what the two sides now have in common, and so the base to merge from.
class EarlierApplies {
 public:
  // Those that came after the checkpoint `at`, and can still be undone. The caller holds a Snapshot.
  EarlierApplies(const store::Stage& stage, uint32_t at);

  // For the changes of a snapshot at that checkpoint: takes out the files that were applied as they are, and gives
  // those that have changed since their new base, which lasts as long as this object. Throws an Error with the
  // exit code of a conflict if the two have moved files through the same name in different ways.
  void rebase(Changes& changes, const layer::Snapshot& snapshot);
  // What is no change at the checkpoint may have become one through those applies, and must then stay staged.
  void spare_moved(std::vector<Settlement>& settlements) const;

 private:
  struct Applied {
    const layer::Snapshot* snapshot;
    const layer::Record* record;
    const Move* move;
  };

  // Null for git's own files, which are merged in git's terms.
  const Plan* last_to_move(const Place& place) const;
  std::optional<Applied> applied_at(const layer::Snapshot& snapshot, const std::string& path);
  const layer::Base* base_from(const Applied& applied);
  bool is_tangled(const Change& change, const layer::Snapshot& snapshot);
  // False if it is no change any more.
  bool rebase(Change& change, const layer::Snapshot& snapshot);

  std::vector<Plan> plans_;                // newest first
  std::map<uint32_t, Snapshots> sources_;  // the checkpoints up to `at` that they applied, if those still exist
  std::deque<layer::Base> bases_;
};

}  // namespace stage::stager
