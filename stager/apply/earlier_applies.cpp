#include "stager/apply/earlier_applies.h"

#include <algorithm>

#include "base/text.h"
#include "stager/apply/git_directories.h"
#include "stager/apply/undo_history.h"
#include "stager/compare.h"
#include "stager/history/checkpoints.h"

namespace stage::stager {
namespace {

// True if both took the path over from the same version of the workspace, or neither did. Otherwise, as after a
// restore, the earlier may hold edits of the user's that the later never had.
bool start_alike(const layer::Snapshot& one, const layer::Snapshot& other, const std::string& path) {
  const layer::Base* first = one.state().claim(path);
  const layer::Base* second = other.state().claim(path);
  if (first == nullptr || second == nullptr) return first == second;
  return first->version == second->version && !first->overtaken && !second->overtaken;
}

}  // namespace

EarlierApplies::EarlierApplies(const store::Stage& stage, uint32_t at) : plans_(applies_after(stage, at)) {
  if (plans_.empty()) return;
  for (const layer::Mark& mark : checkpoints_of(stage)) {
    if (mark.id <= at) sources_.try_emplace(mark.id, stage, mark.id);
  }
}

bool EarlierApplies::was_moved(const Place& place) const {
  return std::ranges::any_of(plans_, [&](const Plan& plan) { return plan.move_at(place) != nullptr; });
}

// The file that the last apply of a path took there whole. Hard links, and git's own files, are not followed.
std::optional<EarlierApplies::Applied> EarlierApplies::applied_at(const layer::Snapshot& snapshot,
                                                                  const std::string& path) {
  const Place place{snapshot.volume(), path};
  const auto plan = std::ranges::find_if(plans_, [&](const Plan& each) { return each.move_at(place) != nullptr; });
  if (plan == plans_.end() || !sources_.contains(plan->source) || outer_git_directory(place.volume, path))
    return std::nullopt;
  const Move* move = plan->move_at(place);
  const Settlement* settlement = plan->settlement_at(place);
  if (!move->after || settlement == nullptr || settlement->taken) return std::nullopt;
  const layer::Snapshot& source = sources_.at(plan->source)[place.volume];
  const layer::Record* record = source.state().find(path);
  if (record == nullptr || record->is_directory() || record->attributes.links > 1) return std::nullopt;
  if (source.damage() || !start_alike(source, snapshot, path)) return std::nullopt;
  return Applied{&source, record, move};
}

// Null for a file that borrowed its bytes, since those followed the user's edits.
const layer::Base* EarlierApplies::base_from(const Applied& applied) {
  const layer::Record& record = *applied.record;
  if (record.borrows()) return nullptr;
  layer::Base base{{applied.move->after->version.identity, record.attributes}};
  base.version.attributes.ctime = {};  // The workspace may have got a merge, so only the digest can match.
  if (S_ISLNK(record.attributes.mode)) base.digest = digest_of(record.target);
  const auto content = record.is_file() ? staged_content(*applied.snapshot, record) : std::nullopt;
  if (content && content->size <= kLargestText) {
    base.digest = content->digest();
    base.text = record.blob;
  }
  return &bases_.emplace_back(base);
}

// True for a rename that has not been applied, and whose old name an apply has given to another file.
bool EarlierApplies::is_tangled(const Change& change, const layer::Snapshot& snapshot) {
  if (change.kind != Kind::renamed || change.is_directory() || !change.old_present) return false;
  const auto is_at = [&](const std::string& path) {
    const auto applied = applied_at(snapshot, path);
    return applied && applied->record->id == change.record->id && change.record->attributes.links == 1;
  };
  return was_moved({snapshot.volume(), change.old_path}) && !is_at(change.path) && !is_at(change.old_path);
}

bool EarlierApplies::rebase(Change& change, const layer::Snapshot& snapshot) {
  const layer::Record* record = change.record;
  if (record != nullptr && !record->is_directory() && record->attributes.links > 1) return true;
  const auto applied = applied_at(snapshot, change.path);
  if (applied && record != nullptr && *applied->record == *record) return false;

  const layer::Base* base = applied ? base_from(*applied) : nullptr;
  if (change.kind == Kind::renamed) {
    if (!applied || applied->record->id != record->id) {
      const auto source = record->borrows() ? std::nullopt : applied_at(snapshot, change.old_path);
      const layer::Base* old_base = source && source->record->id == record->id ? base_from(*source) : nullptr;
      if (old_base != nullptr) change.old_base = old_base;
      if (base != nullptr) change.base = base;
      return true;
    }
    // The rename is done, and what is left is a change in place.
    if (!start_alike(*applied->snapshot, snapshot, change.old_path)) return true;
    if (base == nullptr) base = change.old_base;
    change.old_path.clear();
    change.old_present.reset();
    change.old_base = nullptr;
  }
  if (base == nullptr) return true;
  change.base = base;
  if (record != nullptr)
    change.kind = type_of(base->version) == change.new_type() ? Kind::modified : Kind::type_changed;
  return true;
}

void EarlierApplies::rebase(Changes& changes, const layer::Snapshot& snapshot) {
  if (plans_.empty() ||
      std::ranges::any_of(changes, [&](const Change& change) { return is_tangled(change, snapshot); }))
    return;
  Changes left;
  for (Change& change : changes) {
    if (rebase(change, snapshot)) left.push_back(std::move(change));
  }
  changes = std::move(left);
}

}  // namespace stage::stager
