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
  // `mark` is the checkpoint to apply, or nothing for the stage as it is now. `present` is the id of the stage's
  // present base.
  PinnedSource(const store::Stage& stage, std::optional<uint32_t> mark, uint32_t present);

  // Fills `live` with states that hold the stage's changes to files as a live stage would.
  void project(Snapshots& live);
  // True if the stage holds commits, refs or other git state, which a plain apply leaves staged.
  bool has_history();

  // Makes the base that the stage has after the apply: the present one, plus what the view shows at each selected
  // target, and at each change under `paths` that the workspace already has. Returns null if that adds nothing.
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
  Snapshots pinned_;  // the same states, over the base to merge from
  // keeps the names of a hard link one file in the new base
  std::map<const layer::Record*, layer::Identity> identities_;
};

}  // namespace stage::stager
