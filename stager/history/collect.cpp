#include "stager/history/collect.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "stager/history/checkpoints.h"
#include "stager/history/past_actions.h"
#include "stager/history/remove.h"
#include "stager/history/sweep.h"
#include "stager/history/undo_history.h"

namespace stage::stager {
namespace {

constexpr int kPatienceMs = 3000;

bool is_abandoned(const store::Stage& stage) {
  const Fd sign = try_open_at(AT_FDCWD, stage.file(kThrowawayFile), O_RDONLY);
  // A maker that keeps its stage removes the file before it lets go.
  return sign && try_lock_file(sign.get(), LockMode::exclusive) && stat_of(sign.get()).st_nlink > 0;
}

void remove_if_abandoned(const store::Stage& stage, Collected& collected) {
  if (!is_abandoned(stage)) return;
  collected.bytes += unlink_stage(stage);
  ++collected.stages;
}

void drop_history(const store::Stage& stage, std::optional<int64_t> older_than_ms, Collected& collected) {
  control::Editor editor(stage);
  if (!editor.is_mounted()) collected.bytes += free_tree(stage.file("tmp"));  // A killed server leaves it.
  collected.bytes += expire_undo_history(stage, editor);
  if (!older_than_ms) return;
  const int64_t limit = Time::now().unix_ms() - *older_than_ms;
  const std::vector<uint32_t> needed = marks_needed_by_undo(stage);
  std::vector<uint32_t> old;
  for (const layer::Mark& mark : checkpoints_of(stage)) {
    if (mark.time.unix_ms() <= limit && !std::binary_search(needed.begin(), needed.end(), mark.id))
      old.push_back(mark.id);
  }
  remove_marks(editor, stage, old);
  collected.checkpoints += old.size();
  forget_outlived_actions(stage);
}

void compact(const store::Stage& stage, Collected& collected) {
  const auto usage = [&] {
    uint64_t bytes = 0;
    for (const store::Volume volume : stage.applied_volumes()) bytes += disk_usage(stage.journal(volume));
    return bytes;
  };
  const uint64_t before = usage();
  control::Editor(stage).compact();
  collected.bytes += before - std::min(before, usage());
}

// Stages come and go beside us, and a full disk is what gc is for: it goes on to free what it can.
template <typename Work>
void for_each_stage(const store::Stage& any, Work work) {
  for (const store::Stage& stage : store::stages_of(any.workspace(), any.home())) {
    try {
      work(stage);
    } catch (const Error& error) {
      const int cause = error.cause();
      const bool is_passing = cause == EBUSY || cause == ENOENT || cause == ENOSPC || cause == EDQUOT;
      if (!is_passing && stage.exists()) throw;
    }
  }
}

}  // namespace

void collect_garbage(const store::Stage& any, const CollectOptions& options, Collected& collected) {
  for_each_stage(any, [&](const store::Stage& stage) { remove_if_abandoned(stage, collected); });
  for_each_stage(any, [&](const store::Stage& stage) {
    const bool is_meant = options.only_stage.value_or(stage.name()) == stage.name();
    if (!exists(stage.file(kThrowawayFile)))
      drop_history(stage, is_meant ? options.older_than_ms : std::nullopt, collected);
  });
  const auto freed = sweep(any, kPatienceMs);
  collected.bytes += freed.value_or(0);
  collected.is_whole = collected.is_whole && freed;
  // Last, since it wipes out the removed marks, by which the sweep knows what a live writer's area can spare.
  if (!freed) return;
  for_each_stage(any, [&](const store::Stage& stage) {
    if (!exists(stage.file(kThrowawayFile))) compact(stage, collected);
  });
}

}  // namespace stage::stager
