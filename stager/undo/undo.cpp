#include "stager/undo/undo.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/fault.h"
#include "data/whole_content.h"
#include "layer/compare.h"
#include "stager/apply/commit/file_times.h"
#include "stager/apply/commit/restage.h"
#include "stager/apply/git_reversal.h"
#include "stager/changes/git_summary.h"
#include "stager/git/queries.h"
#include "stager/history/past_actions.h"
#include "stager/history/restore.h"
#include "stager/history/snapshots.h"
#include "stager/history/undo_history.h"
#include "stager/land/undo_landing.h"
#include "stager/pin/pin.h"

namespace stage::stager {
namespace {

using store::Volume;

// Plans the undo of an apply. If that would lose a later edit, the edit is added to `edits`.
struct ApplyReversal {
  ApplyReversal(const store::Stage& stage, const Plan& applied, std::vector<LaterEdit>& edits)
      : roots(stage), entry(undo_entry_directory(stage, applied.entry)), now(stage, std::nullopt) {
    drafts = reverse_moves(applied, entry, roots, edits, lost);
    if (!edits.empty()) return;
    // Git's state has to be read from the real workspace, which a pinned stage does not show.
    if (base_of(stage)) {
      for (const Volume volume : stage.applied_volumes()) now.put(volume, {}, nullptr);
    }
    git.emplace(applied, time_of_commit(entry).value_or(applied.time), now).check(drafts, edits);
  }

  const Roots roots;
  const std::string entry;
  Snapshots now;
  std::vector<Draft> drafts;
  std::optional<GitReversal> git;
  std::vector<LostFile> lost;
};

// Copies each damaged file to `rescued/` before its undo entry is removed, since most of it may still be of use.
void rescue_remains(const store::Stage& stage, const Plan& applied, std::vector<LostFile>& lost) {
  for (LostFile& file : lost) {
    if (file.remains.empty()) continue;
    const std::string directory =
        fmt::format("{}/rescued/{}-{}", stage.shared_directory(), applied.time.unix_ms(), stage::name_of(file.remains));
    const std::string path = join(directory, stage::name_of(file.place.path));
    make_directories(directory);
    const Fd copy = open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC);
    layer::whole_content(open_at(AT_FDCWD, file.remains, O_RDONLY | O_NOFOLLOW)).copy_to(copy.get());
    file.remains = path;
  }
}

void undo_apply(const store::Stage& stage, const Plan& applied, bool keep_times, Session& session, UndoReport& report) {
  session.retry([&](const Intent::Options& options) {
    const Plan plan{Action::undo, stage.name(), Time::now(), applied.entry, applied.changes};
    auto [roots, entry, now, drafts, git, lost] = ApplyReversal(stage, applied, report.edits);
    if (!report.edits.empty()) return;
    if (keep_times) {
      take_back_new_times(applied, roots);
      drafts = reverse_moves(applied, entry, roots, report.edits, lost);
      if (!report.edits.empty()) return;
      for (Draft& draft : drafts) draft.source.has_other_bytes = false;
    }
    rescue_remains(stage, applied, lost);
    Intent(stage, plan, &session.editor()).carry_out(std::move(drafts), options);
    report.git = git->outcomes();
    report.lost = std::move(lost);
  });
}

// The stage's real changes by path, without the no-op entries. The old name of a rename counts as deleted.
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

// True if two versions of an index have the same entries. Git may make an index sparse or split whenever it reads one,
// so git itself is asked.
bool lists_the_same(const std::string& index, const layer::Snapshot& now, const layer::Snapshot& then) {
  const std::string directory = *git_directory_of(now, index);
  const std::string checkout = split_checkout(relative_to(index, directory)).first;
  try {
    Repository present(now, directory);
    Repository earlier(then, directory);
    return read_index(present, GitSide::stage, checkout) == read_index(earlier, GitSide::stage, checkout);
  } catch (const Error&) {
    return false;
  }
}

bool was_so(const Change& change, const layer::Snapshot& now, const layer::Snapshot& then) {
  const layer::Record* old = then.state().find(change.path);
  if (change.record != nullptr && old != nullptr && is_git_index(now.volume(), change.path)) {
    const auto present = staged_content(now, *change.record);
    const auto earlier = staged_content(now, *old);
    // An index that git has only refreshed has not been edited.
    return present && earlier &&
           (same_index(present->read_all(), earlier->read_all()) || lists_the_same(change.path, now, then));
  }
  return change.record != nullptr ? was_so(change, now, old)
                                  : old == nullptr && !shows_workspace(then.state(), change.path);
}

// True if undoing a discard would leave this change intact. That undo touches only the paths that were discarded.
bool outlasts_restaging(const Change& change, const layer::Snapshot& now, const Plan& plan) {
  const Place place{now.volume(), change.path};
  if (const Settlement* own = plan.settlement_at(place); own != nullptr && !own->is_no_op) {
    if (change.record == nullptr) return !own->before.record;
    return change.record->blob == own->rest || was_so(change, now, record_of(own->before));
  }
  for (std::string_view path = parent_of(place.path); change.record != nullptr && !path.empty();
       path = parent_of(path)) {
    const Settlement* above = plan.settlement_at({place.volume, std::string(path)});
    if (above != nullptr && !above->is_no_op && !(above->before.record && above->before.record->is_directory()))
      return false;
  }
  const Place inside{place.volume, place.path + "/"};
  const auto inner = std::ranges::lower_bound(plan.settlements, inside, {}, &Settlement::place);
  return S_ISDIR(change.new_type()) || inner == plan.settlements.end() || inner->place.volume != place.volume ||
         !inner->place.path.starts_with(inside.path);
}

// Takes back a discard, a restore or a sync, each of which changed only the stage.
class StageUndo {
 public:
  StageUndo(const store::Stage& stage, const Plan& plan)
      : plan_(plan),
        before_(stage, plan.before),
        restored_(stage, plan.source, as_of_now(stage, plan.source, Purpose::restore)) {}

  // Adds to `edits` the staged changes that the undo would lose.
  void find_later_edits(const layer::Snapshot& now, std::vector<LaterEdit>& edits) {
    for (const auto& [path, change] : changes_by_path(now)) {
      if (plan_.replaces_whole_stage() && stage::name_of(path).starts_with("sharedindex.") &&
          outer_git_directory(now.volume(), path))
        continue;
      const bool is_kept = plan_.action == Action::discard ? outlasts_restaging(change, now, plan_)
                                                           : was_so(change, now, before_[now.volume()]) ||
                                                                 was_so(change, now, restored_[now.volume()]);
      if (!is_kept) edits.push_back({shown_path({now.volume(), path}), "has been changed in the stage"});
    }
  }

  // Throws ConcurrentChange if the view has been written to since `now`, where that matters.
  layer::Transaction steps(const layer::Snapshot& now, const layer::State& present) {
    ViewEdit edit(present, now.workspace(), now.data());
    const auto require_same = [&](const std::string& path) {
      if (!same_record(now.state().find(path), edit.seen().find(path)) ||
          (now.state().claim(path) == nullptr) != (edit.seen().claim(path) == nullptr)) {
        throw ConcurrentChange();
      }
    };
    if (plan_.replaces_whole_stage()) {
      for (const auto& [path, slot] : edit.view().paths()) require_same(path);
      now.for_each_entry([&](const std::string& path, const layer::Record&) { require_same(path); });
      // The edit is made over the base that the stage had then, which a sync has since replaced.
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
  // These two are used only for a restore or a sync.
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

// An `apply --rebase` of a pinned stage left two entries. Neither is undone unless both can be; a kill in between
// leaves the apply for the next undo.
UndoReport undo_both(const store::Stage& stage, const Plan& synced, const Plan& applied, bool keep_times,
                     Session& session) {
  UndoReport report{applied.action, describe(applied), synced.before};
  const ApplyReversal trial(stage, applied, report.edits);
  if (!report.edits.empty()) return report;
  undo_in_stage(stage, synced, session, report.edits);
  if (!report.edits.empty()) {
    report.action = synced.action;
    return report;
  }
  undo_apply(stage, applied, keep_times, session, report);
  return report;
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
  if (plan.undoes_with_previous && std::ranges::binary_search(entries, plan.entry - 1)) {
    report = undo_both(stage, plan, load_plan(stage, undo_entry_directory(stage, plan.entry - 1)), keep_times, session);
    report.earlier = entries.size() - 2;
  } else if (plan.action == Action::apply) {
    undo_apply(stage, plan, keep_times, session, report);
  } else if (plan.action == Action::land) {
    report.git = {undo_landing(stage, plan, session, report.edits)};
  } else {
    undo_in_stage(stage, plan, session, report.edits);
  }
  return report;
}

}  // namespace stage::stager
