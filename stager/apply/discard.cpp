#include "stager/apply/discard.h"

#include <algorithm>
#include <deque>
#include <iterator>

#include "base/fault.h"
#include "data/area.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/summary.h"
#include "stager/git/directories.h"
#include "stager/history/new_times.h"
#include "stager/history/past_actions.h"
#include "stager/history/snapshots.h"
#include "stager/history/undo_history.h"

namespace stage::stager {
namespace {

layer::Transaction drop(const Plan& plan, const layer::Snapshot& before, const layer::State& present,
                        DiscardReport& report) {
  ViewEdit edit(present, before.workspace(), before.data());
  layer::WantedView& view = edit.view();
  for (const Settlement& settlement : settlements_in(plan, before.volume())) {
    const std::string& path = settlement.place.path;
    const layer::Record* shown = edit.seen().find(path);
    if (!same_record(shown, record_of(settlement.before))) {
      if (!settlement.is_no_op) report.rewritten.push_back(shown_path(settlement.place));
    } else if (settlement.rest) {
      view.put(with_content(*shown, *settlement.rest));
      const auto live = settlement.taken ? before.workspace().stat(path) : std::nullopt;
      if (live) view.set_base(path, base_of_blob(*live, *settlement.taken, before.data()));
    } else {
      view.follow(path);
    }
  }
  keep_later_times(edit, plan, before.volume());
  renew_all_times(edit, before.volume());
  return edit.finish();
}

size_t count_selected(const Targets& targets, const Decisions& decisions) {
  Changes selected;
  for (const Target* target : targets.all()) {
    if (decisions.selected.contains(target) && target->is_own_change()) selected.push_back(*target->change);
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
  std::vector<Targets*> all_targets;
  for (const store::Volume volume : stage.applied_volumes()) {
    all_targets.push_back(&volumes.emplace_back(before[volume], find_real_changes(before[volume])).targets);
  }
  GitGroups git(all_targets);
  Decisions decisions{select_for_discard(git, selection)};
  selection.require_matches();

  const layer::DataStore data(stage);
  layer::Area area(data);
  const bool names_git = std::ranges::any_of(paths, is_in_git);
  for (auto& [changes, targets] : volumes) {
    if (chooser) {
      session.release_editor();
      for (const Target* target : targets.all()) {
        if (!names_git && outer_git_directory(targets.volume(), target->path)) decisions.selected.erase(target);
      }
      decisions = ask_for_discard(targets, std::move(decisions), chooser);
    }
    std::ranges::move(settlements_for(targets, git, decisions, nullptr, paths, area),
                      std::back_inserter(plan.settlements));
    plan.changes += count_selected(targets, decisions);
  }

  // The undo entry is written first. If we are killed before the discard itself, undoing that entry changes nothing.
  control::Editor& editor = session.editor();
  if (plan.changes > 0) {
    editor.sync();
    remove_expired_entries(stage, 1);
    plan.entry = next_undo_entry(stage);
    add_undo_entry(stage, plan);
    remember_action(stage, plan, undo_entry_directory(stage, plan.entry));
    fault_point("discard-recorded");
  }
  DiscardReport report;
  for (const store::Volume volume : stage.applied_volumes()) {
    editor.edit(volume, [&](const layer::State& present) {
      layer::Transaction steps = drop(plan, before[volume], present, report);
      remove_stale_marks(stage, present, steps);
      return steps;
    });
  }
  session.keep_marks();
  if (plan.changes > 0) add_to_ledger(stage, plan, false);
  report.discarded = plan.changes - std::min<size_t>(plan.changes, report.rewritten.size());
  return report;
}

}  // namespace stage::stager
