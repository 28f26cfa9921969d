#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "layer/snapshot.h"
#include "stager/apply/commit/rewrite.h"
#include "stager/changes/hard_links.h"
#include "stager/history/plan.h"

// What becomes of the stage when the workspace changes under it. The view shows the same before and after, but for what
// was merged or given up.
namespace stage::stager {

// Those of one volume.
std::span<const Settlement> settlements_in(const Plan& plan, store::Volume volume);

// The record that `state` shows at a settled path, be it under a name that has no entry.
const layer::Record* shown_at(const layer::State& state, const Settlement& settlement);

// True if the two, either of which may be null, hold the same; what a directory holds does not count.
bool same_record(const layer::Record* one, const layer::Record* other);

// A file that stays staged and borrows from one whose attributes a move changes in place goes on showing those of
// `side`.
void pin_borrowed_attributes(Rewrite& rewrite, const Plan& plan, store::Volume volume,
                             std::optional<Image> Move::*side);

// After the moves of an apply: lets go of each settled path that is still as in `source`, which was applied, and
// re-bases the others on what the workspace now holds.
layer::Transaction retire(const Plan& plan, const layer::Snapshot& source, const layer::State& present);

// Our own move is no save of the user's that could overtake a read. A release makes the stage forget which version it
// opened at a path, so this puts one first for each that has no claim to release.
void forget_opened_versions(layer::Transaction& steps, const Plan& plan, store::Volume volume,
                            const layer::State& present);

// The changed hard links of which a plan settles only names that the stage has taken away.
struct BereftLinks {
  std::vector<LinkedName> seen;                           // a workspace name under which the view still shows each
  std::unordered_map<layer::NodeId, std::string> unseen;  // those with no name at all, each with a settled one
};
BereftLinks find_bereft_links(const Plan& plan, const layer::Snapshot& source, const layer::State& present);

}  // namespace stage::stager
