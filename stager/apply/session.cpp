#include "stager/apply/session.h"

#include <algorithm>

#include "stager/apply/commit/recovery.h"
#include "stager/apply/plan/databases.h"
#include "stager/apply/plan/git_apply.h"
#include "stager/changes/selection.h"
#include "stager/history/repair.h"
#include "stager/history/undo_history.h"
#include "state/path_cursor.h"

namespace stage::stager {
namespace {

constexpr int kAttempts = 4;

}  // namespace

Session::Session(const store::Stage& stage, const Feedback& feedback) : stage_(stage), feedback_(feedback) {
  const auto say = [&](const std::string& message) {
    if (feedback.say) feedback.say(message);
  };
  lock_ = lock_workspace(stage, [&] { say("waiting for another apply, discard or undo in this workspace"); });
  if (const auto recovered = recover_locked(stage)) say(*recovered);
}

Session::~Session() {
  try {
    if (has_marks_ && !exists(intent_directory(stage_))) remove_stale_marks(stage_, editor());
  } catch (const std::exception&) {  // The next apply, discard or gc removes the marks.
  }
}

control::Editor& Session::editor() {
  if (!editor_) editor_.emplace(stage_);
  return *editor_;
}

uint32_t Session::mark() {
  const uint32_t mark = mark_for_undo(editor());
  has_marks_ = true;
  return mark;
}

uint32_t Session::mark_despite_damage() {
  try {
    return mark();
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
    release_editor();
    const std::vector<std::string> repairs = repair_journals(stage_);
    if (repairs.empty()) throw;
    for (const std::string& repair : repairs) {
      if (feedback_.say) feedback_.say("warning: " + repair);
    }
  }
  return mark();
}

void Session::retry(const std::function<void(const Intent::Options&)>& attempt, bool may_repeat) const {
  Intent::Options options{feedback_.progress};
  for (int left = may_repeat ? kAttempts : 1;;) {
    try {
      return attempt(options);
    } catch (const ConcurrentChange&) {
      if (--left == 0) throw;
    } catch (const Error& error) {
      if (error.cause() != EXDEV || !may_repeat || std::exchange(options.avoid_state_directory, true)) throw;
    }
  }
}

Change shown_change(const Change& change, store::Volume volume) {
  Change shown = change;
  shown.path = shown_path({volume, change.path});
  if (change.kind == Kind::renamed) shown.old_path = shown_path({volume, change.old_path});
  return shown;
}

std::vector<Settlement> settlements_for(const Targets& targets, const GitGroups& groups, const Decisions& decisions,
                                        const layer::State* before, const std::vector<std::string>& paths,
                                        layer::Area& area) {
  std::vector<Settlement> settlements;
  const layer::State& state = targets.snapshot().state();
  layer::PathCursor cursor(state);
  const auto add = [&](const Place& place) -> Settlement& {
    Settlement& settlement = settlements.emplace_back(Settlement{place});
    if (const layer::Record* record = cursor.find(place.path)) settlement.before.record = *record;
    if (const layer::Base* base = state.claim(place.path)) settlement.before.base = *base;
    if (before != nullptr) settlement.applied = std::exchange(settlement.before, shown_at(*before, place.path));
    return settlement;
  };

  std::map<const layer::Record*, bool> links;  // for each hard link, whether all its names are selected
  for (const Target* target : targets.all()) {
    const layer::Record* record = target->record;
    const bool is_selected = decisions.selected.contains(target);
    const HunkSplit& split = decisions.splits.of(target);
    const bool is_link = record != nullptr && !record->is_directory() && record->attributes.links > 1;
    if (is_link) links.try_emplace(record, true).first->second &= is_selected && !split.rest;
    if (!is_selected || target->change == nullptr) continue;
    Settlement& settlement = add(targets.place(*target));
    settlement.merged = decisions.resolutions.of(target).merged;
    if (split.taken) settlement.taken = area.pack(*split.taken);
    if (split.rest) settlement.rest = area.pack(*split.rest);
  }
  area.sync();

  const auto middle = static_cast<ptrdiff_t>(settlements.size());
  Selection selection(paths);
  NoOpVerdicts verdicts = no_ops_of_databases(targets, decisions.selected);
  verdicts.merge(no_ops_of_repositories(groups, targets, decisions.selected));
  for (const Targets::NoOp& no_op : targets.no_ops()) {
    const auto& [path, record] = no_op;
    const Place place{targets.volume(), path};
    const auto link = links.find(record);
    const bool is_covered =
        link != links.end() ? link->second : selection.covers(path.empty() ? path : shown_path(place));
    const auto verdict = verdicts.find(&no_op);
    if (verdict != verdicts.end() ? verdict->second : is_covered) add(place).is_no_op = true;
  }
  const auto by_place = [](const Settlement& one, const Settlement& other) { return one.place < other.place; };
  std::sort(settlements.begin() + middle, settlements.end(), by_place);
  std::inplace_merge(settlements.begin(), settlements.begin() + middle, settlements.end(), by_place);
  return settlements;
}

}  // namespace stage::stager
