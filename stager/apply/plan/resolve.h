#pragma once

#include <optional>
#include <string>

#include "stager/apply/plan/decisions.h"
#include "stager/apply/plan/reverts.h"
#include "stager/changes/merge.h"

// Decides what each path is to hold, given what the stage and the workspace have each done to it.
namespace stage::stager {

class GitGroups;

// In each of these, `selected` tells which other paths the apply changes too. A renamed file keeps its inode only if
// its old name goes in the same apply.

// A draft for the target, or a conflict if `on_conflict` does not settle it.
Resolution resolve(const Target& target, const Targets& targets, const TargetSet& selected,
                   const std::optional<Revert>& revert, OnConflict on_conflict);

// Resolves each selected target but those that resolve_git() sees to. Where `on_conflict` lets the workspace win, the
// path gets no draft, and neither does any path that depends on it.
Resolutions resolve_files(const GitGroups& groups, const TargetSet& selected, const Reverts& reverts,
                          OnConflict on_conflict);

// Gives the workspace what the stage has, whatever the user has done there.
Resolution take_staged(const Target& target, const Targets& targets, const TargetSet& selected);
// A draft that writes these bytes, in place of the target's `earlier` draft.
Draft draft_with_bytes(const Target& target, const Targets& targets, const std::optional<Draft>& earlier,
                       std::string bytes);

}  // namespace stage::stager
