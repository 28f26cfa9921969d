#pragma once

#include <functional>

#include "data/data_store.h"
#include "stager/history/plan.h"
#include "state/wanted_view.h"

// Settling takes what an apply has applied out of a state: the stage's present state, or later a checkpoint from before
// the apply. The view shows the same before and after, except where files were merged or the workspace won.
namespace stage::stager {

// These options depend on how the state that is settled relates to the one that was applied.
struct SettleOptions {
  // If true, a path that stays staged gets the applied version as its base. If false, it keeps its own base, and only
  // paths that equal the applied ones are touched.
  bool takes_bases = true;
  // Tells whether a verb, and not the agent, has since taken a path out of the stage. Such a path follows the
  // workspace.
  std::function<bool(const Place& place)> was_unstaged;
  // Set for a restore, which has to show what the checkpoint showed. A file then leaves the stage only if the workspace
  // still has it as it was applied. Git's own files make sense only together, and are left alone.
  bool keeps_its_files = false;
};

// Takes each of the plan's paths out of the stage, if it is still as it was applied. The others stay staged, with what
// was applied as their base.
void settle_apply(layer::WantedView& view, const Plan& plan, store::Volume volume, const SettleOptions& options,
                  const layer::Workspace& workspace, const layer::DataStore& data);

// A record that borrows shows its origin's mode and xattrs. Where the plan changes those in place, this gives the
// record its own copy of the old or new values (`side`), so that the view does not change.
void pin_borrowed_attributes(layer::WantedView& view, const Plan& plan, store::Volume volume,
                             std::optional<Image> PlannedMove::*side);

// The version of the file that a move has brought. If the workspace still has that file, its present version is
// returned, with the ctime that the move gave it.
layer::Version version_after(const PlannedMove& move, const layer::Workspace& workspace);

// Giving a file a new mtime changes it for all of its hard links. This updates the bases of those other names, which
// have no digest and would otherwise look edited.
void follow_new_times(layer::WantedView& view, const Plan& plan, store::Volume volume,
                      const layer::Workspace& workspace);

// Marks a base whose bytes the workspace never held, as after a merge. Its times are cleared, so that only its digest
// can match a file.
layer::Base never_in_workspace(layer::Base base);
bool was_never_in_workspace(const layer::Base& base);

}  // namespace stage::stager
