#include "stager/review/comparison.h"

#include <unordered_set>

#include "stager/apply/plan/conflicts.h"
#include "stager/changes/damage.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/selection.h"
#include "store/stand_in.h"

namespace stage::stager {
namespace {

// Clears `ignored` for a file that the user named, and for a named directory that holds only ignored changes. `stage
// diff build/` would otherwise show nothing.
void reveal_named(Deltas& deltas, const std::vector<std::string>& paths) {
  std::unordered_set<std::string_view> only_ignored(paths.begin(), paths.end());
  only_ignored.erase("");
  const auto for_each_above = [](std::string_view path, auto visit) {
    for (; !path.empty(); path = parent_of(path)) visit(path);
  };
  for (const Delta& delta : deltas) {
    if (!delta.ignored) for_each_above(delta.path(), [&](std::string_view above) { only_ignored.erase(above); });
  }
  if (only_ignored.empty()) return;
  for (Delta& delta : deltas) {
    for_each_above(delta.path(), [&](std::string_view above) { delta.ignored &= !only_ignored.contains(above); });
  }
}

}  // namespace

Comparison::Comparison(const store::Stage& stage, const ComparisonRequest& request)
    : right_(stage, store::Volume::workspace, request.to) {
  if (request.against || request.from) {
    left_.emplace(request.against.value_or(stage), store::Volume::workspace, request.from);
    deltas_ = select_deltas((request.against ? deltas_across : deltas_between)(*left_, right_), request.paths);
    mark_ignored(deltas_, right_.workspace());
  } else if (store::StandIn::of(stage.workspace())) {
    // The workspace is gone, but the stage has kept the old text of each file that it changed.
    left_.emplace(stage, store::Volume::workspace, layer::State(), right_.workspace().pinned());
    deltas_ = select_deltas(deltas_between(*left_, right_), request.paths);
  } else {
    deltas_ = since_workspace(request.paths);
  }
  reveal_named(deltas_, request.paths);
  omissions_ = prepare_patch(deltas_, request.keeps_ignored);
}

// No rule is needed, since a patch shows guarded changes like any others.
Deltas Comparison::since_workspace(const std::vector<std::string>& paths) {
  Changes changes = find_real_changes(right_);
  classify(changes, right_, {});
  mark_conflicts(changes, right_);
  changes = select_changes(std::move(changes), paths);
  damaged_ = take_damaged(changes, right_);
  for (const Change& change : changes) {
    if (!change.conflict.empty() && !change.ignored && !is_in_git(change.path)) ++conflicts_;
  }
  return deltas_of(right_, changes);
}

}  // namespace stage::stager
