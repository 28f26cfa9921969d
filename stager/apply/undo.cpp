#include "stager/apply/undo.h"

#include <algorithm>
#include <map>

#include "base/fault.h"
#include "layer/compare.h"
#include "stager/apply/commit/file_times.h"
#include "stager/apply/commit/restage.h"
#include "stager/apply/git_reversal.h"
#include "stager/changes/git_summary.h"
#include "stager/history/past_actions.h"
#include "stager/history/restore.h"
#include "stager/history/snapshots.h"
#include "stager/history/undo_history.h"

namespace stage::stager {
namespace {

using store::Volume;

void undo_apply(const store::Stage& stage, const Plan& applied, bool keep_times, Session& session, UndoReport& report) {
  session.retry([&](const Intent::Options& options) {
    const Plan plan{Action::undo, stage.name(), Time::now(), applied.entry, applied.changes};
    const Roots roots(stage);
    const std::string entry = undo_entry_directory(stage, applied.entry);
    std::vector<Draft> drafts = reverse_moves(applied, entry, roots, report.edits);
    if (!report.edits.empty()) return;
    Snapshots now(stage, std::nullopt);
    const GitReversal git(applied, time_of_commit(entry).value_or(applied.time), now);
    git.check(drafts, report.edits);
    if (!report.edits.empty()) return;
    if (keep_times) {
      take_back_new_times(applied, roots);
      drafts = reverse_moves(applied, entry, roots, report.edits);
      if (!report.edits.empty()) return;
      for (Draft& draft : drafts) draft.source.has_other_bytes = false;
    }
    Intent(stage, plan, &session.editor()).carry_out(std::move(drafts), options);
    report.git = git.outcomes();
  });
}

// By path: what is a real change, as opposed to what is merely staged.
std::map<std::string, Change> changes_by_path(const layer::Snapshot& snapshot) {
  Changes changes = find_real_changes(snapshot);
  std::map<std::string, Change> by_path;
  for (const Change& change : changes) {
    if (change.kind == Kind::renamed) by_path.emplace(change.old_path, Change{change.old_path, Kind::deleted});
  }
  for (Change& change : changes) by_path[change.path] = change;
  return by_path;
}

// True if `old`, which may be null, holds what the change has at its path.
bool was_so(const Change& change, const layer::Snapshot& now, const layer::Record* old) {
  if (change.record == nullptr || old == nullptr) return false;
  if (now.attributes(*old).mode != change.attributes.mode || old->target != change.record->target) return false;
  return layer::same_xattrs(now.xattrs(*old), now.xattrs(*change.record)) &&
         (!old->is_file() || same_record(old, change.record) ||
          same_bytes(staged_content(now, *old), staged_content(now, *change.record)));
}

bool was_so(const Change& change, const layer::Snapshot& now, const layer::State& then) {
  const layer::Record* old = then.find(change.path);
  if (change.record != nullptr && old != nullptr && is_git_index(now.volume(), change.path)) {
    const auto present = staged_content(now, *change.record);
    const auto earlier = staged_content(now, *old);
    return present && earlier && same_index(present->read_all(), earlier->read_all());  // A refresh is no edit.
  }
  return change.record != nullptr ? was_so(change, now, old) : old == nullptr && !shows_workspace(then, change.path);
}

// For the undo of a discard, which touches only what was discarded.
bool outlasts_restaging(const Change& change, const layer::Snapshot& now, const Plan& plan) {
  const Place place{now.volume(), change.path};
  if (const Settlement* own = plan.settlement_at(place); own != nullptr && !own->idle) {
    if (change.record == nullptr) return !own->before.record;
    return change.record->blob == own->rest || was_so(change, now, record_of(own->before));
  }
  for (std::string_view path = parent_of(place.path); change.record != nullptr && !path.empty();
       path = parent_of(path)) {
    const Settlement* above = plan.settlement_at({place.volume, std::string(path)});
    if (above != nullptr && !above->idle && !(above->before.record && above->before.record->is_directory()))
      return false;
  }
  const Place inside{place.volume, place.path + "/"};
  const auto inner = std::ranges::lower_bound(plan.settlements, inside, {}, &Settlement::place);
  return S_ISDIR(change.new_type()) || inner == plan.settlements.end() || inner->place.volume != place.volume ||
         !inner->place.path.starts_with(inside.path);
}

// Takes back a discard or a restore, which changed only the stage.
class StageUndo {
 public:
  StageUndo(const store::Stage& stage, const Plan& plan)
      : plan_(plan),
        before_(stage, plan.before),
        restored_(stage, plan.source, as_of_now(stage, plan.source, Purpose::restore)) {}

  // The changes that it would lose.
  void find_later_edits(const layer::Snapshot& now, std::vector<LaterEdit>& edits) {
    for (const auto& [path, change] : changes_by_path(now)) {
      const bool is_kept = plan_.action == Action::discard ? outlasts_restaging(change, now, plan_)
                                                           : was_so(change, now, before_[now.volume()].state()) ||
                                                                 was_so(change, now, restored_[now.volume()].state());
      if (!is_kept) edits.push_back({shown_path({now.volume(), path}), "has been changed in the stage"});
    }
  }

  // Throws Overtaken if the view has been written to since `now`, where that matters.
  layer::Transaction steps(const layer::Snapshot& now, const layer::State& present) {
    ViewEdit edit(present, now.workspace(), now.data());
    const auto require_same = [&](const std::string& path) {
      if (!same_record(now.state().find(path), edit.seen().find(path)) ||
          (now.state().claim(path) == nullptr) != (edit.seen().claim(path) == nullptr)) {
        throw Overtaken();
      }
    };
    if (plan_.is_leap()) {
      for (const auto& [path, slot] : edit.view().paths()) require_same(path);
      now.for_each_entry([&](const std::string& path, const layer::Record&) { require_same(path); });
      // Over the base that it had, which a sync has since replaced.
      const layer::Snapshot& before = before_[now.volume()];
      ViewEdit back(present, before.workspace(), before.data());
      return go_back_to(before, back);
    }
    for (const Settlement& settlement : settlements_in(plan_, now.volume())) require_same(settlement.place.path);
    restage(edit, plan_, Plan(), now.volume());
    return edit.finish();
  }

 private:
  const Plan& plan_;
  // Only for a restore.
  Snapshots before_;
  Snapshots restored_;
};

void undo_in_stage(const store::Stage& stage, const Plan& plan, Session& session, std::vector<LaterEdit>& edits) {
  StageUndo undo(stage, plan);
  session.retry([&](const Intent::Options&) {
    Snapshots now(stage, session.mark());
    for (const Volume volume : stage.applied_volumes()) undo.find_later_edits(now[volume], edits);
    if (!edits.empty()) return;
    for (const Volume volume : stage.applied_volumes()) {
      session.editor().edit(volume, [&](const layer::State& present) { return undo.steps(now[volume], present); });
    }
    fault_point("restaged");
    forget_action(stage, plan);
    remove_undo_entry(stage, plan.entry);
    add_to_ledger(stage, plan, true);
  });
}

}  // namespace

std::optional<UndoReport> undo(const store::Stage& stage, bool keep_times, const Feedback& feedback) {
  if (!stage.exists()) return std::nullopt;
  Session session(stage, feedback);
  session.editor();
  const std::vector<uint64_t> entries = undo_entries(stage);
  if (entries.empty()) return std::nullopt;
  const Plan plan = load_plan(stage, undo_entry_directory(stage, entries.back()));
  UndoReport report{plan.action, describe(plan), plan.before, {}, entries.size() - 1};
  session.expect_stale_marks();
  if (plan.action == Action::apply) {
    undo_apply(stage, plan, keep_times, session, report);
  } else {
    undo_in_stage(stage, plan, session, report.edits);
  }
  return report;
}

}  // namespace stage::stager
