#pragma once

#include "stager/apply/plan/targets.h"
#include "stager/changes/merge.h"

// What each path is to hold, given what the stage and the workspace have each done to it.
namespace stage::stager {

// Sets the target's draft, or its conflict if `on_conflict` does not settle it.
void resolve(Target& target, Targets& targets, OnConflict on_conflict);

// Each sets the draft with no look at the base: to what the stage has, or to these bytes.
void take_staged(Target& target, Targets& targets);
void take_bytes(Target& target, const Targets& targets, std::string bytes);

// Once `on_conflict` names a side: leaves the workspace as it is wherever it has won, and wherever that is needed.
void yield_to_workspace(Targets& targets, OnConflict on_conflict);

}  // namespace stage::stager
