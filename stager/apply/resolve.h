#pragma once

#include "stager/apply/merge.h"
#include "stager/apply/targets.h"

// What each path is to hold, given what the stage and the workspace have each done to it.
namespace stage::stager {

// True if the workspace's entry at `path`, which is now as `present`, holds what it held for `base`.
bool holds_base(const layer::Workspace& workspace, std::string_view path, const layer::Version& present,
                const layer::Base& base);

// Sets the target's draft, or its conflict if `on_conflict` does not settle it.
void resolve(Target& target, Targets& targets, OnConflict on_conflict);

// Each sets the draft with no look at the base: to what the stage has, or to these bytes.
void take_staged(Target& target, Targets& targets);
void take_bytes(Target& target, const Targets& targets, std::string bytes);

// Once `on_conflict` names a side: leaves the workspace as it is wherever it has won, and wherever that is needed.
void yield_to_workspace(Targets& targets, OnConflict on_conflict);

}  // namespace stage::stager
