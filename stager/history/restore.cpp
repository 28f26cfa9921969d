#include "stager/history/restore.h"

#include <list>

#include "base/error.h"
#include "layer/snapshot.h"
#include "stager/history/checkpoints.h"
#include "stager/history/new_times.h"
#include "stager/history/past_actions.h"
#include "stager/history/undo_history.h"
#include "stager/pin/carry.h"

namespace stage::stager {

layer::Transaction go_back_to(const layer::Snapshot& checkpoint, ViewEdit& edit) {
  edit.want(checkpoint.state());
  renew_all_times(edit, checkpoint.volume());
  uint32_t base = checkpoint.state().base();
  if (base == edit.present().base()) return edit.finish();

  if (checkpoint.volume() == store::Volume::workspace) {
    std::vector<std::string> staged;
    base = base_with_new_times(checkpoint.stage(), base, edit.present().base(), edit.view(), staged);
    renew_times(edit, checkpoint.volume(), staged);
  }
  layer::Transaction steps = edit.finish();
  steps.emplace_back(layer::SetBase{base});
  return steps;
}

uint32_t restore(const store::Stage& stage, uint32_t target) {
  control::Editor editor(stage);
  // Checkpoints are listed from the workspace volume, so that is restored last.
  std::list<layer::Snapshot> wanted;
  for (const store::Volume volume : stage.applied_volumes()) {
    wanted.emplace_front(stage, volume, target, as_of_now(stage, target, Purpose::restore));
  }
  // Gc could have removed the checkpoint before we held the Editor. resolve_ref() then throws the usual error.
  if (!has_mark(stage, target)) resolve_ref(stage, ref_of(target));

  // This checkpoint keeps the present state if we crash halfway. A mounted view can be written to until it is paused,
  // so there a second checkpoint, made within the pause, replaces this one.
  const layer::Mark first = editor.mark(layer::MarkKind::checkpoint, "before restoring " + ref_of(target));
  editor.sync();
  layer::Mark before = first;
  if (editor.is_mounted()) ++before.id;
  for (const layer::Snapshot& snapshot : wanted) {
    editor.edit(snapshot.volume(), [&](const layer::State& present) {
      ViewEdit edit(present, snapshot.workspace(), snapshot.data());
      layer::Transaction steps = go_back_to(snapshot, edit);
      if (before.id == first.id) return steps;
      if (present.epoch() != before.id) throw Error("the stage is being unmounted", "restore it again");
      steps.emplace(steps.begin(), layer::AddMark{before});
      return steps;
    });
  }
  if (before.id != first.id) {
    editor.sync();
    remove_marks(editor, stage, {first.id});
  }
  editor.sync();
  const Plan plan{Action::restore, stage.name(), Time::now(), next_undo_entry(stage), 0, before.id, target};
  add_undo_entry(stage, plan);
  remember_action(stage, plan, undo_entry_directory(stage, plan.entry));
  return before.id;
}

}  // namespace stage::stager
