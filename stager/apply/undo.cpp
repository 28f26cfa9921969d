#include "stager/apply/undo.h"

#include <algorithm>
#include <map>

#include "base/fault.h"
#include "layer/compare.h"
#include "stager/apply/commit/restage.h"
#include "stager/apply/commit/retire.h"
#include "stager/changes/git_summary.h"
#include "stager/history/undo_history.h"

namespace stage::stager {
namespace {

using store::Volume;

void undo_apply(const store::Stage& stage, const Plan& applied, Session& session, std::vector<LaterEdit>& edits) {
  session.retry([&](const Intent::Options& options) {
    const Plan plan{Action::undo, stage.name(), Time::now(), applied.entry, applied.changes, 0, applied.before};
    const Roots roots(stage);
    std::vector<Draft> drafts = reverse_moves(applied, undo_entry_directory(stage, applied.entry), roots, edits);
    if (!edits.empty()) return;
    Snapshots before(stage, applied.before);
    Intent(stage, plan, &session.editor()).carry_out(std::move(drafts), before, options);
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

// True if `then` shows at the change's path what the change does.
bool was_so(const Change& change, const layer::Snapshot& now, const layer::Snapshot& then) {
  const layer::Record* old = then.state().find(change.path);
  if (change.record == nullptr) return old == nullptr && !shows_workspace(then.state(), change.path);
  if (old == nullptr) old = then.state().record(change.record->id);
  if (old == nullptr || then.attributes(*old).mode != change.attributes.mode) return false;
  if (old->target != change.record->target || !layer::same_xattrs(then.xattrs(*old), now.xattrs(*change.record)))
    return false;
  return !old->is_file() || *old == *change.record ||
         same_bytes(staged_content(then, *old), staged_content(now, *change.record));
}

// For the undo of a discard, which touches only what was discarded.
bool outlasts_restaging(const Change& change, const Place& place, const Plan& plan, const layer::State& before) {
  if (const Settlement* own = plan.settlement_at(place); own != nullptr && !own->idle) {
    return own->rest && change.record != nullptr && change.record->blob == *own->rest;
  }
  for (std::string_view path = parent_of(place.path); !path.empty(); path = parent_of(path)) {
    const Settlement* above = plan.settlement_at({place.volume, std::string(path)});
    const layer::Record* old = before.find(path);
    if (above != nullptr && !above->idle && (old == nullptr || !old->is_directory())) return false;
  }
  const Place inside{place.volume, place.path + "/"};
  const auto inner = std::ranges::lower_bound(plan.settlements, inside, {}, &Settlement::place);
  return S_ISDIR(change.new_type()) || inner == plan.settlements.end() || inner->place.volume != place.volume ||
         !inner->place.path.starts_with(inside.path);
}

// The changes that going back to the plan's `before` would lose.
void find_later_edits(const Plan& plan, const layer::Snapshot& now, const layer::Snapshot& before,
                      std::vector<LaterEdit>& edits) {
  std::optional<layer::Snapshot> restored;
  if (plan.action == Action::restore) restored.emplace(now.stage(), now.volume(), plan.source);
  for (const auto& [path, change] : changes_by_path(now)) {
    const Place place{now.volume(), path};
    bool is_kept = was_so(change, now, before) || (restored && was_so(change, now, *restored));
    is_kept |= plan.action == Action::discard && outlasts_restaging(change, place, plan, before.state());
    if (!is_kept) edits.push_back({shown_path(place), "has been changed in the stage"});
  }
}

// Only the stage changes. What is written in the view between the look and the edit makes it start again.
void undo_in_stage(const store::Stage& stage, const Plan& plan, Session& session, std::vector<LaterEdit>& edits) {
  Snapshots before(stage, plan.before);
  session.retry([&](const Intent::Options&) {
    Snapshots now(stage, session.mark());
    for (const Volume volume : stage.applied_volumes()) find_later_edits(plan, now[volume], before[volume], edits);
    if (!edits.empty()) return;
    for (const Volume volume : stage.applied_volumes()) {
      session.editor().edit(volume, [&](const layer::State& present) {
        const layer::State& seen = now[volume].state();
        if (plan.action == Action::restore) {
          if (!layer::difference(seen, present).empty()) throw Overtaken();
          return layer::difference(present, before[volume].state());
        }
        for (const Settlement& settlement : settlements_in(plan, volume)) {
          if (!same_record(shown_at(seen, settlement), shown_at(present, settlement))) throw Overtaken();
        }
        return restage(plan, before[volume], present);
      });
    }
    fault_point("restaged");
    remove_undo_entry(stage, plan.entry);
    add_to_ledger(stage, plan, true);
  });
}

}  // namespace

std::optional<UndoReport> undo(const store::Stage& stage, const Feedback& feedback) {
  if (!stage.exists()) return std::nullopt;
  Session session(stage, feedback);
  session.editor();
  const std::vector<uint64_t> entries = undo_entries(stage);
  if (entries.empty()) return std::nullopt;
  const Plan plan = read_plan(undo_entry_directory(stage, entries.back()));
  UndoReport report{plan.action, describe(plan), plan.before, {}, entries.size() - 1};
  session.expect_stale_marks();
  (plan.action == Action::apply ? undo_apply : undo_in_stage)(stage, plan, session, report.edits);
  return report;
}

}  // namespace stage::stager
