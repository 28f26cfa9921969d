#include "stager/history/restore.h"

#include <algorithm>
#include <list>

#include "base/error.h"
#include "layer/snapshot.h"
#include "stager/apply/history.h"
#include "stager/history/checkpoints.h"

namespace stage::stager {

uint32_t restore(const store::Stage& stage, uint32_t target) {
  fusefs::Editor editor(stage);
  std::list<layer::Snapshot> wanted;
  for (const store::Volume volume : stage.applied_volumes()) wanted.emplace_back(stage, volume, target);
  resolve_ref(stage, ref_of(target));  // Until we held the Editor, gc could remove it.

  const layer::Mark before = editor.mark(layer::MarkKind::checkpoint, "before restoring " + ref_of(target));
  editor.sync();
  for (const layer::Snapshot& snapshot : wanted) {
    editor.edit(snapshot.volume(), [&](const layer::State& present) { return difference(present, snapshot.state()); });
  }
  record_restore(stage, editor, before.id, target);
  return before.id;
}

}  // namespace stage::stager
