#include "stager/history/settle.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "data/workspace_lower.h"
#include "layer/compare.h"
#include "stager/git/directories.h"
#include "stager/history/view_edit.h"
#include "state/normal_form.h"

namespace stage::stager {
namespace {

using layer::Base;
using layer::Record;
using layer::Version;

// True if two states took a path over from the same workspace version, or neither has a base for it. If they differ, as
// after a restore, the state that was applied may hold edits of the user's that the other never had.
bool start_alike(const Base* one, const std::optional<Base>& other) {
  if (one == nullptr || !other) return one == nullptr && !other;
  if (one->has_unseen_edit && !other->has_unseen_edit) return false;
  if (one->digest && other->digest) return one->digest == other->digest;
  return one->version.identity == other->version.identity &&
         layer::looks_unedited(one->version.attributes, other->version.attributes);
}

class Settler {
 public:
  Settler(layer::WantedView& view, const Plan& plan, store::Volume volume, const SettleOptions& options,
          const layer::Workspace& workspace, const layer::DataStore& data)
      : view_(view), plan_(plan), volume_(volume), options_(options), workspace_(workspace), data_(data) {}

  void run() {
    find_leaving();
    // New bases are made from the old ones, so all are found before any is set.
    std::vector<std::pair<const Settlement*, std::optional<Base>>> staying;
    for (const Settlement& settlement : settlements_in(plan_, volume_)) {
      const PlannedMove* move = plan_.move_at(settlement.place);
      if (leaving_.contains(settlement.place.path) || move == nullptr || !options_.takes_bases) continue;
      if (is_left_alone(settlement)) continue;
      if (follows_already(settlement, *move)) {
        leaving_.insert(settlement.place.path);
      } else {
        staying.emplace_back(&settlement, base_for(settlement, *move));
      }
    }
    for (const std::string_view path : leaving_) {
      if (view_.is_staged(path)) view_.follow(std::string(path));
    }
    if (!options_.takes_bases) return;
    pin_borrowed_attributes(view_, plan_, volume_, &PlannedMove::before);
    for (const auto& [settlement, base] : staying) keep(*settlement, base);
    for (const Settlement& settlement : settlements_in(plan_, volume_)) move_origin(settlement);
    follow_new_times(view_, plan_, volume_, workspace_);
  }

 private:
  bool is_unchanged(const Settlement& settlement) const {
    const Record* applied = record_of(settlement.source());
    const Record* shown = view_.record_at(settlement.place.path);
    if (applied == nullptr || shown == nullptr || settlement.applied || shown->owns(layer::kOwnXattrs)) {
      return same_record(applied, shown);
    }
    // If the apply was killed after its moves, a server may since have found the staged xattrs in the workspace and
    // dropped them from the record. That is no new change.
    Record with_xattrs = *shown;
    with_xattrs.xattrs = applied->xattrs;
    with_xattrs.own |= applied->own & layer::kOwnXattrs;
    return same_record(applied, &with_xattrs);
  }

  // True for a file that was changed and changed back.
  bool equals_its_base(const Record& record, const std::string& path) const {
    const Base* base = view_.base_at(path);
    return record.is_file() && !record.borrows() && record.attributes.links == 1 && base != nullptr && base->digest &&
           record.attributes.mode == base->version.attributes.mode &&
           record.blob.size == base->version.attributes.size &&
           layer::WorkspaceLower(workspace_, data_).digest(record.blob) == base->digest;
  }

  bool is_left_alone(const Settlement& settlement) const {
    return options_.keeps_its_files && outer_git_directory(volume_, settlement.place.path);
  }

  bool still_holds(const PlannedMove& move) const {
    const auto live = workspace_.stat(move.place.path);
    return live && move.after && live->identity == move.after->version.identity &&
           layer::looks_unedited(move.after->attributes(), live->attributes);
  }

  // Finds the paths that leave the stage. A hard link leaves with all of its names or none, since the names that stayed
  // would become a separate file.
  void find_leaving() {
    std::unordered_set<layer::NodeId> links;
    for (const Settlement& settlement : settlements_in(plan_, volume_)) {
      const Record* record = record_of(settlement.source());
      const PlannedMove* move = plan_.move_at(settlement.place);
      if (is_left_alone(settlement) || !is_unchanged(settlement) || settlement.taken) continue;
      const bool has_own_bytes = record != nullptr && record->is_file() && !record->borrows();
      if (options_.keeps_its_files &&
          (move == nullptr ? !settlement.is_no_op : has_own_bytes && (settlement.merged || !still_holds(*move)))) {
        untouched_.insert(settlement.place.path);
        continue;
      }
      leaving_.insert(settlement.place.path);
      const bool is_given_up = settlement.merged || (move == nullptr && !settlement.is_no_op);
      if (record != nullptr && !record->is_directory() && !is_given_up) links.insert(record->id);
    }
    for (const layer::NodeId id : links) {
      const std::vector<std::string> names = view_.names_of(id);
      if (std::ranges::all_of(names, [&](const std::string& name) { return leaving_.contains(name); })) continue;
      for (const std::string& name : names) leaving_.erase(name);
    }
  }

  // mv a b; checkpoint; restore an earlier checkpoint; apply --at. The stage never deleted b, so the view shows it.
  bool follows_already(const Settlement& settlement, const PlannedMove& move) const {
    const std::string& path = settlement.place.path;
    const Record* shown = view_.record_at(path);
    if (!view_.is_staged(path) && move.before) return true;
    const bool is_plain =
        shown != nullptr ? only_follows(view_, path) || equals_its_base(*shown, path) : view_.base_at(path) == nullptr;
    return is_plain && options_.was_unstaged && options_.was_unstaged(settlement.place);
  }

  // The new base of a path that stays staged. It is what was applied, and not what the path holds now: the user may
  // have saved the file since.
  std::optional<Base> base_for(const Settlement& settlement, const PlannedMove& move) const {
    const std::string& path = settlement.place.path;
    const Base* old = view_.base_at(path);
    const layer::Shown& source = settlement.source();
    if (!move.after) return std::nullopt;
    const Version version = version_after(move, workspace_);
    if (move.after->is_directory()) return Base{version};
    const bool has_other_start = !start_alike(old, source.base) || (settlement.rest && !is_unchanged(settlement));
    if (has_other_start || untouched_.contains(path) || !source.record) {
      return old != nullptr ? std::optional(*old) : std::nullopt;
    }
    if (settlement.taken) return base_of_blob(version, *settlement.taken, data_);
    if (source.record->is_file() && source.record->borrows()) return base_of_borrowed(*source.record, version);
    Base base = source.record->is_file() ? base_of_blob(version, source.record->blob, data_) : Base{version};
    if (S_ISLNK(version.attributes.mode)) base.digest = digest_of(source.record->target);
    return settlement.merged ? never_in_workspace(base) : base;
  }

  // The new base of a file of which only the name or the mode was applied. Its bytes were the workspace's, and the user
  // may have edited them since the stage made its own version.
  Base base_of_borrowed(const Record& applied, const Version& version) const {
    const Base* old = view_.base_at(applied.origin->path);
    const PlannedMove* taken = plan_.move_at({volume_, applied.origin->path});
    if (old == nullptr) return {version};
    Base base = *old;
    base.version = version;
    const bool was_edited = taken != nullptr && taken->before &&
                            (old->version.attributes.mtime != taken->before->attributes().mtime ||
                             old->version.attributes.size != taken->before->attributes().size);
    const Record* staged = view_.record(applied.id);
    return was_edited && (staged == nullptr || !staged->borrows()) ? never_in_workspace(base) : base;
  }

  void keep(const Settlement& settlement, const std::optional<Base>& base) {
    const std::string& path = settlement.place.path;
    const Record* shown = view_.record_at(path);
    const bool gets_directory = base && S_ISDIR(base->version.attributes.mode);
    if (shown != nullptr && shown->is_directory() && shown->borrows() && !gets_directory) {
      view_.put(without_borrowing(*shown, layer::WorkspaceLower(workspace_, data_)));
    } else if (shown != nullptr && settlement.rest && is_unchanged(settlement)) {
      view_.put(with_content(*shown, *settlement.rest));
    }
    if (!path.empty()) view_.set_base(path, base);
  }

  // A file that was applied and yet stays staged gets the applied file as its origin.
  void move_origin(const Settlement& settlement) {
    const Record* applied = record_of(settlement.source());
    const Record* staged = applied != nullptr ? view_.record(applied->id) : nullptr;
    const PlannedMove* move = plan_.move_at(settlement.place);
    if (is_left_alone(settlement)) return;
    if (staged == nullptr || staged->is_directory() || move == nullptr || !move->after) return;
    const Base* base = view_.base_at(settlement.place.path);
    if (base == nullptr || base->version.identity != move->after->version.identity) return;
    // An `apply --at` brought a checkpoint's own bytes, which are not the ones that this record borrows.
    if (staged->borrows() && !applied->borrows()) return;
    Record record = *staged;
    record.origin = layer::Origin{settlement.place.path, version_after(*move, workspace_)};
    record.own &= ~layer::kNamesKnown;
    view_.put(std::move(record));
  }

  layer::WantedView& view_;
  const Plan& plan_;
  const store::Volume volume_;
  const SettleOptions& options_;
  const layer::Workspace& workspace_;
  const layer::DataStore& data_;
  // The paths in both sets point into the plan.
  std::unordered_set<std::string_view> leaving_;
  std::unordered_set<std::string_view> untouched_;  // unchanged since the apply, but kept staged by `keeps_its_files`
};

}  // namespace

void settle_apply(layer::WantedView& view, const Plan& plan, store::Volume volume, const SettleOptions& options,
                  const layer::Workspace& workspace, const layer::DataStore& data) {
  Settler(view, plan, volume, options, workspace, data).run();
}

void pin_borrowed_attributes(layer::WantedView& view, const Plan& plan, store::Volume volume,
                             std::optional<Image> PlannedMove::*side) {
  std::vector<Record> pinned;
  for (const auto& [id, record] : view.records()) {
    const PlannedMove* move = record.borrows() ? plan.move_at({volume, record.origin->path}) : nullptr;
    if (move == nullptr || !move->in_place || move->before == move->after) continue;
    if (!record.is_directory() && move->before->version.identity != record.origin->version.identity) continue;
    const Image& image = *(move->*side);
    if (type_of(image.version) != type_of(record.origin->version)) continue;
    Record& copy = pinned.emplace_back(record);
    if (!record.owns(layer::kOwnMode) && move->before->attributes().mode != move->after->attributes().mode) {
      copy.attributes.mode = image.attributes().mode;
      copy.own |= layer::kOwnMode;
    }
    if (!record.owns(layer::kOwnXattrs) && move->before->xattrs != move->after->xattrs) {
      copy.xattrs = image.xattrs;
      copy.own |= layer::kOwnXattrs;
    }
  }
  for (Record& record : pinned) view.put(std::move(record));
}

Version version_after(const PlannedMove& move, const layer::Workspace& workspace) {
  const Version& planned = move.after->version;
  const auto live = workspace.stat(move.place.path);
  if (!live || type_of(*live) != type_of(planned)) return planned;
  const bool is_it = move.after->is_directory() || (live->identity == planned.identity &&
                                                    layer::looks_unedited(planned.attributes, live->attributes));
  return is_it ? *live : planned;
}

void follow_new_times(layer::WantedView& view, const Plan& plan, store::Volume volume,
                      const layer::Workspace& workspace) {
  std::unordered_map<uint64_t, const PlannedMove*> renewed;  // by inode number
  for (const PlannedMove& move : plan.moves) {
    if (move.place.volume == volume && move.time_rank != 0) renewed.emplace(move.after->version.identity.inode, &move);
  }
  std::vector<std::pair<std::string, Base>> bases;
  for (const auto& [path, slot] : view.paths()) {
    const auto found =
        slot.base && !slot.base->digest ? renewed.find(slot.base->version.identity.inode) : renewed.end();
    if (found == renewed.end()) continue;
    const PlannedMove& move = *found->second;
    const Version& old = slot.base->version;
    if (old.identity != move.after->version.identity || old.attributes.mtime != move.old_time) continue;
    bases.emplace_back(path, *slot.base).second.version = version_after(move, workspace);
  }
  for (const auto& [path, base] : bases) view.set_base(path, base);
}

Base never_in_workspace(Base base) {
  base.version.attributes.ctime = base.version.attributes.mtime = {};
  return base;
}

bool was_never_in_workspace(const Base& base) {
  return base.version.attributes.ctime == Time{};
}

}  // namespace stage::stager
