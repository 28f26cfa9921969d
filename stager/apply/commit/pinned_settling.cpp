#include "stager/apply/commit/pinned_settling.h"

#include "stager/pin/base_draft.h"
#include "stager/pin/carry.h"

namespace stage::stager {
namespace {

// Returns a base like `present`, but without the files that the apply added to it. Usually that is the base from before
// the apply. But a restore, or the undo of a sync, may have given other files new times since, and those must stay.
uint32_t base_without(const Plan& applied, const store::Stage& stage, store::Volume volume, uint32_t present) {
  if (present == applied.base_after) return applied.base_before;
  const layer::PinnedBase before(stage, volume, applied.base_before);
  BaseDraft draft(stage, present);
  for (const std::string& path : differing_paths(before, layer::PinnedBase(stage, volume, applied.base_after))) {
    const layer::Manifest::Row* row = before.manifest().find(path);
    if (row == nullptr) draft.erase(path, volume);
    if (row != nullptr && draft.tree(volume).contains(parent_of(path))) draft.put(path, row->entry(), volume);
  }
  draft.info().parent = before.info().parent;
  draft.info().unapplied = before.info().unapplied;
  draft.info().applied_mark = before.info().applied_mark;
  draft.publish();
  draft.keep();
  return draft.id();
}

}  // namespace

layer::Transaction settle_pinned(const store::Stage& stage, store::Volume volume, const layer::State& present,
                                 const Plan& applied, bool is_undone) {
  if (applied.base_after == 0) return {};
  const layer::Snapshot snapshot(stage, volume, present,
                                 std::make_shared<const layer::PinnedBase>(stage, volume, present.base()));
  const uint32_t next = is_undone ? base_without(applied, stage, volume, present.base()) : applied.base_after;
  layer::Area area(snapshot.data());
  layer::Transaction steps = difference(present, restate(snapshot, snapshot.workspace().open_base(next), area));
  steps.emplace_back(layer::SetBase{next});
  return steps;
}

}  // namespace stage::stager
