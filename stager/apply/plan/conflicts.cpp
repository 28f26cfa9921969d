#include "stager/apply/plan/conflicts.h"

#include <algorithm>

#include "layer/compare.h"
#include "stager/apply/plan/git_groups.h"
#include "stager/apply/plan/resolve.h"
#include "stager/apply/plan/reverts.h"
#include "stager/git/directories.h"
#include "stager/pin/carry.h"

namespace stage::stager {
namespace {

// What stops an apply is in the workspace, and not in the base.
void mark_conflicts_of_pinned(Changes& changes, const layer::Snapshot& snapshot) {
  if (changes.empty()) return;
  const layer::Snapshot live(snapshot.stage(), snapshot.volume(), over_live_workspace(snapshot, nullptr), nullptr);
  Changes applied = find_changes(live);
  mark_conflicts(applied, live);
  for (Change& change : applied) {
    const auto own = std::ranges::lower_bound(changes, change.path, {}, &Change::path);
    if (own != changes.end() && own->path == change.path) own->conflict = std::move(change.conflict);
  }
}

}  // namespace

void mark_conflicts(Changes& changes, const layer::Snapshot& snapshot) {
  if (snapshot.workspace().pinned()) return mark_conflicts_of_pinned(changes, snapshot);
  Targets targets(snapshot, changes);
  if (snapshot.volume() == store::Volume::workspace && !changes.empty()) {
    mark_reverts(targets, snapshot);
    if (snapshot.stage().root(store::Volume::git))
      mark_reverts(targets, layer::Snapshot(snapshot.stage(), store::Volume::git));
  }
  for (Target* target : targets.all()) {
    if (is_in_git_unit(*target, snapshot)) continue;
    try {
      resolve(*target, targets, OnConflict::stop);
    } catch (const Error& error) {
      if (error.cause() != EACCES && error.cause() != EIO) throw;
      target->conflict = std::string("cannot be compared: ") + error.what();
    }
    target->draft.reset();
    if (!target->conflict.empty()) changes[target->change - changes.data()].conflict = std::move(target->conflict);
  }
}

}  // namespace stage::stager
