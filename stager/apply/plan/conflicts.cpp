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

// A pinned stage cannot conflict with its base. Its conflicts are with the live workspace, so we look for them there.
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

Reverts reverts_in(const Targets& targets) {
  const layer::Snapshot& snapshot = targets.snapshot();
  if (snapshot.volume() != store::Volume::workspace) return {};
  if (!snapshot.stage().root(store::Volume::git)) return find_reverts(targets, {&snapshot});
  const layer::Snapshot git_volume(snapshot.stage(), store::Volume::git);
  return find_reverts(targets, {&snapshot, &git_volume});
}

}  // namespace

void mark_conflicts(Changes& changes, const layer::Snapshot& snapshot) {
  if (snapshot.workspace().pinned()) return mark_conflicts_of_pinned(changes, snapshot);
  const Targets targets(snapshot, changes);
  const Reverts reverts = changes.empty() ? Reverts() : reverts_in(targets);
  const TargetSet none_selected;
  for (const Target* target : targets.all()) {
    if (is_in_git_unit(*target, snapshot)) continue;
    std::string conflict;
    try {
      conflict = resolve(*target, targets, none_selected, reverts.of(target), OnConflict::stop).conflict;
    } catch (const Error& error) {
      if (error.cause() != EACCES && error.cause() != EIO) throw;
      conflict = std::string("cannot be compared: ") + error.what();
    }
    if (!conflict.empty()) changes[target->change - changes.data()].conflict = std::move(conflict);
  }
}

}  // namespace stage::stager
