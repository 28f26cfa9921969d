#include "stager/apply/plan/earlier_applies.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "layer/compare.h"
#include "stager/git/directories.h"
#include "stager/history/checkpoints.h"
#include "stager/history/undo_history.h"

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

const Plan* EarlierApplies::last_to_move(const Place& place) const {
  const auto plan = std::ranges::find_if(plans_, [&](const Plan& each) { return each.move_at(place) != nullptr; });
  return plan == plans_.end() || outer_git_directory(place.volume, place.path) ? nullptr : &*plan;
}

// The file that the last apply of a path took there whole. Hard links are not followed.
std::optional<EarlierApplies::Applied> EarlierApplies::applied_at(const layer::Snapshot& snapshot,
                                                                  const std::string& path) {
  const Place place{snapshot.volume(), path};
  const Plan* plan = last_to_move(place);
  if (plan == nullptr || !sources_.contains(plan->source)) return std::nullopt;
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

// True if the change would take its file from a path that an apply has given to another.
bool EarlierApplies::is_tangled(const Change& change, const layer::Snapshot& snapshot) {
  const layer::Record* record = change.record;
  const bool is_renamed = change.kind == Kind::renamed;
  if (record == nullptr || record->is_directory()) return false;
  if (is_renamed ? !change.old_present : !record->borrows() || record->origin->path != change.path) return false;
  const Place source{snapshot.volume(), is_renamed ? change.old_path : change.path};
  const Plan* plan = last_to_move(source);
  const Settlement* settlement = plan != nullptr ? plan->settlement_at(source) : nullptr;
  if (settlement == nullptr || settlement->record == 0 || settlement->record == record->id) return false;
  // A rename that is done takes nothing, but also cannot delete what came after it.
  const auto applied = is_renamed ? applied_at(snapshot, change.path) : std::nullopt;
  return !applied || applied->record->id != record->id || record->attributes.links > 1 ||
         snapshot.state().find(source.path) == nullptr;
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
  if (plans_.empty()) return;
  for (const Change& change : changes) {
    if (!is_tangled(change, snapshot)) continue;
    throw Error(
        fmt::format("an apply since this checkpoint has moved another file to where {} comes from; nothing was applied",
                    printable(change.path)),
        "undo that apply first, or apply without --at", ExitCode::conflict);
  }
  Changes left;
  for (Change& change : changes) {
    if (rebase(change, snapshot)) left.push_back(std::move(change));
  }
  changes = std::move(left);
}

void EarlierApplies::spare_moved(std::vector<Settlement>& settlements) const {
  std::erase_if(settlements, [&](const Settlement& each) { return each.idle && last_to_move(each.place) != nullptr; });
}

}  // namespace stage::stager
