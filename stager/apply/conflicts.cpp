#include "stager/apply/conflicts.h"

#include "stager/apply/git_directories.h"
#include "stager/apply/resolve.h"
#include "stager/compare.h"

namespace stage::stager {

void mark_conflicts(Changes& changes, const layer::Snapshot& snapshot) {
  Targets targets(snapshot, changes);
  for (Target* target : targets.all()) {
    if (is_in_git_unit(*target, snapshot)) continue;
    try {
      resolve(*target, targets, OnConflict::stop);
    } catch (const Error& error) {
      if (error.cause() != EACCES && error.cause() != EIO) throw;
      target->conflict = std::string("cannot be compared: ") + error.what();
    }
    target->draft.reset();
    if (!target->conflict.empty()) changes[target->change - changes.data()].conflict = std::move(target->conflict);
  }
}

std::optional<std::string> merged_text(const Change& change, const layer::Snapshot& snapshot) {
  const bool moved = change.kind == Kind::renamed;
  const layer::Base* base = moved ? change.old_base : change.base;
  const auto& theirs = moved ? change.old_present : change.present;
  if (!S_ISREG(change.new_type()) || base == nullptr || base->overtaken || !base->text || !theirs) return std::nullopt;
  if (change.record->borrows() || change.kind == Kind::added || base->version.untouched_in(*theirs))
    return std::nullopt;

  const auto old_text = read_text(kept_text(snapshot, *base));
  const auto their_text = read_text(workspace_content(snapshot.workspace(), moved ? change.old_path : change.path));
  const auto own_text = read_text(staged_content(snapshot, *change.record));
  if (!old_text || !their_text || !own_text || old_text == their_text) return std::nullopt;
  Merged merged = merge_text(*old_text, *their_text, *own_text, OnConflict::stop);
  if (!merged.clean) return std::nullopt;
  return std::move(merged.text);
}

}  // namespace stage::stager
