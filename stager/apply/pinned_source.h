#pragma once

#include <map>
#include <memory>
#include <optional>

#include "data/area.h"
#include "stager/apply/plan/decisions.h"
#include "stager/history/snapshots.h"
#include "stager/pin/base_draft.h"

namespace stage::stager {

// A pinned stage as the source of an apply. Its files are merged into the workspace as a live stage's are, and then
// become part of its base, so that they are no longer listed and a later apply merges from them.
class PinnedSource {
 public:
  // `mark` is that of what is applied; nothing for the stage as it is now. `present` is the base that it has now.
  PinnedSource(const store::Stage& stage, std::optional<uint32_t> mark, uint32_t present);

  // Has `live` give the changes to files, as over the live workspace.
  void project(Snapshots& live);
  // True if it holds commits or the like, which an apply leaves staged.
  bool has_history();

  // The present base, with what the view shows at each selected target, and at each change under `paths` that the
  // workspace has already. Null if there is none of either.
  std::unique_ptr<BaseDraft> next_base(const std::vector<Targets*>& volumes, const Decisions& decisions,
                                       const std::vector<std::string>& paths);

 private:
  void take(BaseDraft& draft, store::Volume volume, const std::string& path, const HunkSplit& split);

  const store::Stage& stage_;
  const std::optional<uint32_t> mark_;
  const uint32_t present_;
  const layer::DataStore data_;
  layer::Area area_;
  Snapshots stored_;
  Snapshots pinned_;                                            // over the base to merge from
  std::map<const layer::Record*, layer::Identity> identities_;  // so that the names of a hard link stay one file
};

}  // namespace stage::stager
