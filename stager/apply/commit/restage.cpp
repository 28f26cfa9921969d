#include "stager/apply/commit/restage.h"

#include <unordered_map>

#include "base/text.h"
#include "data/area.h"
#include "layer/compare.h"
#include "stager/git/index.h"
#include "stager/history/new_times.h"
#include "stager/history/settle.h"

namespace stage::stager {
namespace {

using layer::Base;
using layer::Record;
using layer::Version;

class Restaging {
 public:
  Restaging(ViewEdit& edit, const Plan& plan, const Plan& undo, store::Volume volume)
      : edit_(edit), view_(edit.view()), plan_(plan), undo_(undo), volume_(volume), area_(edit.data()) {}

  void run() {
    pin_borrowed_attributes(view_, plan_, volume_, &PlannedMove::after);
    std::vector<const Settlement*> kept;
    std::vector<const Settlement*> restored;
    for (const Settlement& settlement : settlements_in(plan_, volume_)) {
      (is_staged_anew(settlement) ? kept : restored).push_back(&settlement);
    }
    for (const Settlement* settlement : kept) keep(*settlement);
    // The files that are to be replaced are removed first, so that their ids are free for the restored records.
    for (const Settlement* settlement : restored) make_way(*settlement);
    for (const Settlement* settlement : restored) restore(*settlement);
    follow_new_times(view_, undo_, volume_, edit_.workspace());
    area_.sync();
    if (plan_.action == Action::apply) return renew_times(edit_, volume_, with_other_bytes_);
    renew_all_times(edit_, volume_);
  }

 private:
  const PlannedMove* move_at(const std::string& path) const { return plan_.move_at({volume_, path}); }

  // echo x > a; apply; ln a b; undo. The path a is not staged, but its inode is, under another name. Returns that
  // record, so that a is restored as the same file; null if there is none.
  const Record* later_link(const Settlement& settlement) const {
    const PlannedMove* move = move_at(settlement.place.path);
    const Record* old = record_of(settlement.before);
    if (plan_.action != Action::apply || old == nullptr || old->is_directory()) return nullptr;
    const bool is_brought = move != nullptr && move->brings_file();
    if (!is_brought && !old->origin) return nullptr;
    const Record* link =
        edit_.seen().record_of_link((is_brought ? move->after->version : old->origin->version).identity);
    const Record* later = link != nullptr ? view_.record(link->id) : nullptr;
    return later != nullptr && !view_.names_of(later->id).empty() ? later : nullptr;
  }

  // True if the path has been staged again since the plan was carried out.
  bool is_staged_anew(const Settlement& settlement) const {
    const std::string& path = settlement.place.path;
    const Record* shown = edit_.seen().find(path);
    // The undo of a discard has already refused if there was such work.
    if (plan_.action == Action::discard && !settlement.is_no_op) return false;
    if (shown == nullptr) return !path.empty() && !shows_workspace(edit_.seen(), path);
    if (shown->is_directory()) return !shown->borrows() || shown->origin->path != path;
    if (settlement.rest && shown->blob == *settlement.rest) return false;
    // After `apply --rebase`, git in the view may have refreshed the index without changing it. That index lists the
    // replayed commits, so it is no new work: the stage's HEAD needs its own index back.
    if (plan_.commits > 0 && is_git_index(volume_, path) && !shown->owns(layer::kHeld)) return false;
    return !only_follows(view_, path);
  }

  // Updates a version that the stage recorded before the apply. The undo has put that file back, but with a new ctime
  // and perhaps as a copy, which must not look like an edit of the user's.
  Version rebased(const std::string& path, const Version& then) const {
    const PlannedMove* move = move_at(path);
    const PlannedMove* back = undo_.move_at({volume_, path});
    if (move == nullptr || !move->before || back == nullptr || !back->after) return then;
    const Version& displaced = move->before->version;
    if (displaced.identity != then.identity) return then;
    const Version now = version_after(*back, edit_.workspace());
    if (move->before->is_directory()) return {now.identity, then.attributes};
    const bool was_unedited = then.untouched_in(displaced) ||
                              (displaced.attributes.links > 1 && looks_unedited(then.attributes, displaced.attributes));
    return was_unedited ? now : Version{now.identity, then.attributes};
  }

  std::optional<Base> old_base(const Settlement& settlement) const {
    std::optional<Base> base = settlement.before.base;
    if (base) base->version = rebased(settlement.place.path, base->version);
    return base;
  }

  Base fresh_base(const std::string& path, const Version& live) {
    if (S_ISLNK(live.attributes.mode)) return {live, digest_of(edit_.workspace().read_link(path))};
    const auto content = workspace_content(edit_.workspace(), path);
    if (!content || content->size > kLargestText) return {live};
    return base_of_blob(live, area_.pack(content->read_all()), edit_.data());
  }

  void keep(const Settlement& settlement) {
    const std::string& path = settlement.place.path;
    const PlannedMove* move = move_at(path);
    if (move == nullptr || undo_.move_at(settlement.place) == nullptr) return;
    const Base* claim = view_.base_at(path);
    const auto live = edit_.workspace().stat(path);
    std::optional<Base> base = old_base(settlement);
    // The apply merged the user's lines in, and the agent then edited the result. So the base is the user's version,
    // which the undo has just put back.
    const bool has_their_lines = settlement.merged && claim != nullptr && !was_never_in_workspace(*claim);
    if (live && (has_their_lines || !base)) {
      const bool both_added = !base && !has_their_lines && move->takes_file();  // The user had added the path too.
      base = fresh_base(path, *live);
      base->has_unseen_edit = both_added;
    }
    if (base && claim != nullptr) base->has_unseen_edit |= claim->has_unseen_edit;
    view_.set_base(path, base);
    const Record* shown = view_.record_at(path);
    const Record* old = record_of(settlement.before);
    // After `apply --at` or `apply -p`, the record stayed staged and was given the applied file as its origin. It gets
    // its earlier origin back.
    if (shown != nullptr && old != nullptr && shown->id == old->id && !shown->borrows()) {
      Record record = *shown;
      record.origin = with_rebased_origin(*old).origin;
      record.own &= ~layer::kNamesKnown;
      view_.put(std::move(record));
    }
  }

  Record with_rebased_origin(Record record) const {
    if (record.origin) record.origin->version = rebased(record.origin->path, record.origin->version);
    return record;
  }

  void make_way(const Settlement& settlement) {
    const Record* shown = view_.record_at(settlement.place.path);
    if (shown != nullptr && !shown->is_directory()) view_.hide(settlement.place.path);
  }

  // False if the stage has since deleted a directory above the path, or put a file in its place.
  bool has_room(std::string_view path) const {
    for (std::string_view above = parent_of(path); !above.empty(); above = parent_of(above)) {
      if (const Record* record = view_.record_at(above)) return record->is_directory();
      if (view_.base_at(above) != nullptr) return false;
    }
    return true;
  }

  bool holds_work(const std::string& directory) const {
    const std::string prefix = directory + "/";
    for (auto inner = view_.paths().lower_bound(prefix); inner != view_.paths().end(); ++inner) {
      if (!inner->first.starts_with(prefix)) break;
      if (inner->second.record != 0 && !only_follows(view_, inner->first)) return true;
    }
    return false;
  }

  void restore(const Settlement& settlement) {
    const std::string& path = settlement.place.path;
    const Record* old = record_of(settlement.before);
    if (old != nullptr && !has_room(path)) return;
    if (old != nullptr && old->is_directory()) {
      restore_directory(path, *old);
    } else {
      if (view_.record_at(path) != nullptr && holds_work(path)) return;
      clear_tree(path);
      if (old != nullptr) restore_file(settlement, *old);
    }
    if (!path.empty()) view_.set_base(path, old_base(settlement));
  }

  // Removes whatever the view shows at and under the path. The caller has checked that it holds no staged work.
  void clear_tree(const std::string& path) {
    if (view_.record_at(path) == nullptr) return;
    const std::string prefix = path + "/";
    for (auto inner = view_.paths().lower_bound(prefix); inner != view_.paths().end(); ++inner) {
      if (!inner->first.starts_with(prefix)) break;
      if (inner->second.record != 0) view_.follow(inner->first);
    }
    view_.hide(path);
  }

  void restore_directory(const std::string& path, const Record& old) {
    Record record = with_rebased_origin(old);
    const Record* shown = view_.record_at(path);
    if (shown != nullptr && shown->is_directory()) {
      record.id = shown->id;
      if (shown->owns(layer::kOwnMode)) record.attributes.mode = shown->attributes.mode;
      if (shown->owns(layer::kOwnXattrs)) record.xattrs = shown->xattrs;
      record.own |= shown->own & (layer::kOwnMode | layer::kOwnXattrs);
    } else if (view_.record(record.id) != nullptr) {
      record.id = view_.new_id();
    }
    view_.show(path, std::move(record));
  }

  void restore_file(const Settlement& settlement, const Record& old) {
    const std::string& path = settlement.place.path;
    const auto [known, is_new] = ids_.try_emplace(old.id, old.id);
    if (!is_new) return view_.show(path, *view_.record(known->second));
    const Record* later = later_link(settlement);
    const Record* same_id = view_.record(old.id);
    if (later == nullptr && same_record(same_id, &old)) later = same_id;
    Record record = later != nullptr ? *later : with_rebased_origin(old);
    if (later == nullptr && same_id != nullptr && !view_.names_of(old.id).empty()) record.id = view_.new_id();
    // If the agent has only touched the file since the apply, it keeps that mtime.
    const Record* touched = edit_.seen().find(path);
    if (plan_.action == Action::apply && touched != nullptr && touched->is_file() && touched->borrows() &&
        touched->owns(layer::kOwnMtime)) {
      record.attributes.mtime = touched->attributes.mtime;
      record.own |= layer::kOwnMtime;
    }
    // After `ln c a` in the view and an apply, the user saves a new c. The restored a reads that one.
    const auto origin = record.borrows() ? edit_.data().stat(*record.origin, edit_.workspace()) : std::nullopt;
    const bool has_other_origin = origin && origin->identity != record.origin->version.identity;
    if (settlement.merged || settlement.rest || has_other_origin ||
        (!settlement.is_no_op && move_at(path) == nullptr)) {
      with_other_bytes_.push_back(path);
    }
    known->second = record.id;
    view_.show(path, std::move(record));
  }

  ViewEdit& edit_;
  layer::WantedView& view_;
  const Plan& plan_;
  const Plan& undo_;
  const store::Volume volume_;
  layer::Area area_;
  std::unordered_map<layer::NodeId, layer::NodeId> ids_;  // the old and the new id of each restored file
  std::vector<std::string> with_other_bytes_;             // the paths at which the view now shows other bytes
};

}  // namespace

void restage(ViewEdit& edit, const Plan& taken_back, const Plan& undo, store::Volume volume) {
  Restaging(edit, taken_back, undo, volume).run();
}

layer::Transaction refresh_bases(const Plan& plan, const layer::Workspace& workspace, store::Volume volume,
                                 const layer::State& present) {
  layer::Transaction steps;
  for (const PlannedMove& move : plan.moves) {
    const Base* claim = move.place.volume == volume && move.takes_file() ? present.claim(move.place.path) : nullptr;
    if (claim == nullptr || !claim->version.untouched_in(move.before->version)) continue;
    const auto back = workspace.stat(move.place.path);
    if (!back || back->identity != claim->version.identity || back->untouched_in(claim->version)) continue;
    if (!looks_unedited(move.before->attributes(), back->attributes)) continue;
    Base base = *claim;
    base.version = *back;
    steps.emplace_back(layer::Claim{move.place.path, base});
  }
  return steps;
}

}  // namespace stage::stager
