#pragma once

#include <functional>

#include "data/data_store.h"
#include "stager/history/plan.h"
#include "state/wanted_view.h"

// What an apply makes of a state of the stage: the present one, or later on a checkpoint from before the apply. The
// view shows the same before and after, but for what was merged or given up.
namespace stage::stager {

// How a state is related to the one that was applied.
struct SettleOptions {
  // If not, only what the two have in common is touched, and the rest goes on merging from its own bases.
  bool takes_bases = true;
  // True where a verb, and not the agent, has since taken the path out of the stage. It then follows the workspace.
  std::function<bool(const Place& place)> was_unstaged;
  // For a restore, which is to show what the checkpoint showed. A file then leaves only if the workspace still has it
  // as it was applied, and git's own files, which make sense only together, are left alone.
  bool keeps_its_files = false;
};

// Lets go of each settled path that is as it was applied. The others stay, with what was applied as their base.
void settle_apply(layer::WantedView& view, const Plan& plan, store::Volume volume, const SettleOptions& options,
                  const layer::Workspace& workspace, const layer::DataStore& data);

// Has each record that borrows from an entry whose attributes a move changes in place go on showing those of `side`.
void pin_borrowed_attributes(layer::WantedView& view, const Plan& plan, store::Volume volume,
                             std::optional<Image> PlannedMove::*side);

// The version of what a move has brought. It is the workspace's, with the ctime that the move gave it, while that is
// still the same file.
layer::Version version_after(const PlannedMove& move, const layer::Workspace& workspace);

// A new time is no edit: keeps the bases without a digest true for the other names of the files that got one.
void follow_new_times(layer::WantedView& view, const Plan& plan, store::Volume volume,
                      const layer::Workspace& workspace);

// The base, with a version that no file has, so that only its digest can match: the workspace never held its bytes.
layer::Base never_in_workspace(layer::Base base);
bool was_never_in_workspace(const layer::Base& base);

}  // namespace stage::stager
