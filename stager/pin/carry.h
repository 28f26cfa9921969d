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

// The paths that do not hold the same in both, sorted.
std::vector<std::string> differing_paths(const layer::PinnedBase& one, const layer::PinnedBase& other);

// What a claim on the path holds, with the text to merge from. Nothing if no entry is there.
std::optional<layer::Base> base_at(const layer::Workspace& workspace, const std::string& path, layer::Area& area);
// A record that shows the same, and owes nothing to a base.
layer::Record detached(const layer::Snapshot& snapshot, const layer::Record& record, layer::Area& area);
// The same for what a view shows of its base at a path. The record gets the id.
layer::Record detached(const layer::Snapshot& snapshot, const std::string& path, layer::NodeId id, layer::Area& area);

// The state that shows the very same view over another base.
layer::State restate(const layer::Snapshot& snapshot, const std::shared_ptr<const layer::PinnedBase>& base,
                     layer::Area& area);

// True for what is no file to apply: the refs, objects and checkouts of a pinned repository, and the worktrees and
// submodules that the stage has added to one.
using PathTest = std::function<bool(std::string_view path)>;
PathTest belongs_to_history(const layer::Snapshot& snapshot);

// The stage's changes to files as a live stage would hold them, to be merged into the workspace from the pinned base.
// With an area, a file that the workspace has lost keeps its bytes.
layer::State over_live_workspace(const layer::Snapshot& snapshot, layer::Area* area);

// For a view that goes back to an earlier base: a copy of that, in which what differs from the present one has a new
// time. The paths of `staged` are left as they are, and those of them that differ are added to `to_renew`.
uint32_t base_with_new_times(const store::Stage& stage, uint32_t earlier, uint32_t present,
                             const layer::WantedView& staged, std::vector<std::string>& to_renew);

}  // namespace stage::stager
