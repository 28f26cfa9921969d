#include "stager/apply/plan/conflicts.h"

#include "layer/compare.h"
#include "stager/apply/plan/git_groups.h"
#include "stager/apply/plan/resolve.h"
#include "stager/apply/plan/reverts.h"
#include "stager/git/directories.h"

namespace stage::stager {

void mark_conflicts(Changes& changes, const layer::Snapshot& snapshot) {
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
