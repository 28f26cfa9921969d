#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "data/area.h"
#include "data/pinned_base.h"
#include "layer/snapshot.h"
#include "state/wanted_view.h"

// Carrying a stage's state from its pinned base to another one, or to the live workspace.
namespace stage::stager {

// The paths whose contents or modes differ between two bases, sorted.
std::vector<std::string> differing_paths(const layer::PinnedBase& one, const layer::PinnedBase& other);

// Returns the base for a claim on the path, with the text to merge from. Returns nothing if no entry is there.
std::optional<layer::Base> base_at(const layer::Workspace& workspace, const std::string& path, layer::Area& area);
// Returns a record that shows the same but has its own bytes and attributes, and so no longer depends on a base.
layer::Record detached(const layer::Snapshot& snapshot, const layer::Record& record, layer::Area& area);
// Returns such a record, with the given id, for a path at which the view shows its base.
layer::Record detached(const layer::Snapshot& snapshot, const std::string& path, layer::NodeId id, layer::Area& area);

// The state that shows the very same view over another base.
layer::State restate(const layer::Snapshot& snapshot, const std::shared_ptr<const layer::PinnedBase>& base,
                     layer::Area& area);

// A test for the paths that a plain apply leaves staged: the refs, objects and checkouts of a pinned repository, and
// the worktrees and submodules that the stage has added to one.
using PathTest = std::function<bool(std::string_view path)>;
PathTest belongs_to_history(const layer::Snapshot& snapshot);

// Returns the stage's changes to files as a live stage would hold them, so that they can be merged into the workspace
// from the pinned base. If `area` is given, a moved file that the workspace has lost gets its bytes stored there.
layer::State over_live_workspace(const layer::Snapshot& snapshot, layer::Area* area);

// For a view that goes back to an earlier base. Returns a copy of that base, in which each file that differs from the
// present base has a new mtime. Paths that `staged` holds are left as they are, and are added to `to_renew` if they
// differ.
uint32_t base_with_new_times(const store::Stage& stage, uint32_t earlier, uint32_t present,
                             const layer::WantedView& staged, std::vector<std::string>& to_renew);

}  // namespace stage::stager
