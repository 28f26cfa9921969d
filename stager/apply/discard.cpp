#include "stager/apply/discard.h"

#include <algorithm>
#include <deque>

#include "base/fault.h"
#include "stager/apply/commit/retire.h"
#include "stager/apply/commit/rewrite.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/summary.h"
#include "stager/git/directories.h"
#include "stager/history/undo_history.h"

namespace stage::stager {
namespace {

// The record of a hard link that stays counts the names that come and go.
void count_names(Rewrite& rewrite, const std::string& path, const layer::Record* leaving) {
  const auto add = [&](const layer::Record* record, int names) {
    if (record == nullptr || record->is_directory()) return;
    layer::Record counted = *record;
    counted.attributes.links += names;
    rewrite.put(std::move(counted));
  };
  const layer::State& state = rewrite.state();
  const auto live = rewrite.workspace().stat(path);
  const layer::Record* coming = live ? state.match(*live).record : nullptr;
  if (leaving != nullptr && coming != nullptr && leaving->id == coming->id) {
    // It would go on answering for this name if another has been deleted.
    layer::Record unchanged = layer::borrowing_record(coming->id, path, *live);
    unchanged.attributes.links = coming->attributes.links;
    unchanged.target = coming->target;
    return rewrite.put(std::move(unchanged));
  }
  if (leaving != nullptr && leaving->attributes.links > 1) add(state.record(leaving->id), -1);
  if (state.claim(path) != nullptr) add(coming, 1);
}

// What was done to a hard link before its last name was deleted must not come back with that name.
void forget_changes(Rewrite& rewrite, const std::unordered_map<layer::NodeId, std::string>& links) {
  if (links.empty()) return;
  std::unordered_map<uint64_t, uint32_t> deleted_names;  // by inode number
  for (const auto& [directory, claims] : rewrite.state().all_claims()) {
    for (const auto& [name, base] : claims) ++deleted_names[base.version.identity.inode];
  }
  for (const auto& [id, path] : links) {
    rewrite.let_go(id);
    const auto live = rewrite.workspace().stat(path);
    const layer::Record* record = live ? rewrite.state().match(*live).record : nullptr;
    if (record == nullptr || record->id != id) continue;
    layer::Record unchanged = layer::borrowing_record(id, path, *live);
    unchanged.target = record->target;
    unchanged.attributes.links -= std::min(live->attributes.links, deleted_names[live->identity.inode]);
    rewrite.put(std::move(unchanged));
  }
}

layer::Transaction drop(const Plan& plan, const layer::Snapshot& before, const layer::State& present,
                        DiscardReport& report) {
  Rewrite rewrite(present, before.workspace(), before.data());
  forget_changes(rewrite, find_bereft_links(plan, before, present).unseen);
  for (const Settlement& settlement : settlements_in(plan, before.volume())) {
    const std::string& path = settlement.place.path;
    const layer::Record* shown = shown_at(present, settlement);
    if (!same_record(shown, before.state().record(settlement.record))) {
      if (!settlement.idle) report.rewritten.push_back(shown_path(settlement.place));
    } else if (settlement.rest) {
      rewrite.replace_content(*shown, *settlement.rest);
      const auto live = settlement.taken ? before.workspace().stat(path) : std::nullopt;
      if (live) rewrite.claim(path, rewrite.base_of(path, *live, before.data().open(*settlement.taken)));
    } else {
      if (!settlement.idle) count_names(rewrite, path, shown);
      rewrite.unstage(path);
      if (shown != nullptr) rewrite.let_go(shown->id);
    }
  }
  return rewrite.finish();
}

size_t count_selected(const Targets& targets) {
  Changes selected;
  for (const Target* target : targets.all()) {
    if (target->selected && target->is_own_change()) selected.push_back(*target->change);
  }
  return count_changes(selected);
}

}  // namespace

DiscardReport discard(const store::Stage& stage, const std::vector<std::string>& paths, const Chooser& chooser,
                      const Feedback& feedback) {
  Selection selection(paths);
  if (!stage.exists()) {
    selection.require_matches();
    return {};
  }
  Session session(stage, feedback);
  Plan plan{.action = Action::discard, .stage = stage.name(), .time = Time::now(), .before = session.mark()};
  Snapshots before(stage, plan.before);
  std::deque<VolumeChanges> volumes;
  for (const store::Volume volume : stage.applied_volumes()) {
    select_for_discard(volumes.emplace_back(before[volume], find_real_changes(before[volume])).targets, selection);
  }
  selection.require_matches();

  const layer::DataStore data(stage);
  layer::Area area(data);
  const bool names_git = std::ranges::any_of(paths, is_in_git);
  for (auto& [changes, targets] : volumes) {
    if (chooser) {
      session.release_editor();
      for (Target* target : targets.all()) {
        if (!names_git && outer_git_directory(targets.volume(), target->path)) target->selected = false;
      }
      ask_for_discard(targets, chooser);
    }
    add_settlements(targets, paths, area, plan.settlements);
    plan.changes += count_selected(targets);
  }

  // The entry comes first. If the discard then never happens, to undo it changes nothing.
  control::Editor& editor = session.editor();
  if (plan.changes > 0) {
    editor.sync();
    remove_expired_entries(stage, 1);
    plan.entry = next_undo_entry(stage);
    add_undo_entry(stage, plan);
    fault_point("discard-recorded");
  }
  DiscardReport report;
  for (const store::Volume volume : stage.applied_volumes()) {
    editor.edit(volume, [&](const layer::State& present) {
      layer::Transaction steps = drop(plan, before[volume], present, report);
      remove_stale_marks(stage, present, 0, steps);
      return steps;
    });
  }
  session.keep_marks();
  if (plan.changes > 0) add_to_ledger(stage, plan, false);
  report.discarded = plan.changes - std::min<size_t>(plan.changes, report.rewritten.size());
  return report;
}

}  // namespace stage::stager
