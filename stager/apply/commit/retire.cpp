#include "stager/apply/commit/retire.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "layer/compare.h"
#include "stager/apply/commit/images.h"

namespace stage::stager {
namespace {

using layer::Base;
using layer::Record;
using layer::State;
using layer::Version;

std::unordered_set<layer::NodeId> named_records(const State& state) {
  std::unordered_set<layer::NodeId> named;
  for (const auto& [directory, entries] : state.all_entries()) {
    for (const auto& [name, id] : entries) named.insert(id);
  }
  return named;
}

class Retirement {
 public:
  Retirement(const Plan& plan, const layer::Snapshot& source, const State& present)
      : plan_(plan), source_(source), present_(present), rewrite_(present, source.workspace(), source.data()) {}

  layer::Transaction run() {
    for (const Settlement& settlement : settlements_in(plan_, source_.volume())) {
      const bool unchanged = is_unchanged(settlement);
      if (unchanged && !settlement.taken) {
        rewrite_.unstage(settlement.place.path);
        if (settlement.record != 0) rewrite_.let_go(settlement.record);
      } else if (const Move* move = plan_.move_at(settlement.place)) {
        keep_staged(settlement, *move, unchanged);
      }
    }
    const BereftLinks links = find_bereft_links(plan_, source_, present_);
    for (const auto& [id, path] : links.unseen) rewrite_.let_go(id);
    for (const LinkedName& name : links.seen) stage_if_last(name);
    pin_borrowed_attributes(rewrite_, plan_, source_.volume(), &Move::before);
    rebase_origins();
    return rewrite_.finish();
  }

 private:
  bool is_unchanged(const Settlement& settlement) {
    const Record* applied = source_.state().record(settlement.record);
    const Record* shown = shown_at(present_, settlement);
    if (applied != nullptr && !applied->is_directory()) {
      const Record* staged = present_.record(applied->id);
      const Move* move = plan_.move_at(settlement.place);
      if (staged != nullptr && move != nullptr && (!same_record(applied, shown) || settlement.taken)) {
        applied_at_.emplace(applied->id, move);
      }
    }
    return same_record(applied, shown);
  }

  void keep_staged(const Settlement& settlement, const Move& move, bool unchanged) {
    const std::string& path = settlement.place.path;
    const Record* shown = shown_at(present_, settlement);
    // With --at: the stage had let go of the path already, so the view goes on following the workspace.
    if (shown == nullptr && move.before && shows_workspace(present_, path)) return;
    if (shown != nullptr && shown->is_directory()) {
      Record directory = *shown;
      if (directory.borrows() && !(move.after && move.after->is_directory())) {
        directory.own = layer::kOwnAll;
        directory.origin.reset();
      }
      rewrite_.stage_directory(path, std::move(directory));
      if (move.after && move.after->is_directory()) return;
    } else if (shown != nullptr) {
      rewrite_.stage(path, *shown);
    } else {
      rewrite_.clear(path);
    }
    if (!move.after) return rewrite_.claim(path, std::nullopt);
    if (settlement.rest && !unchanged) return;
    if (settlement.rest) rewrite_.replace_content(*shown, *settlement.rest);
    rewrite_.claim(path, new_base(settlement, move));
  }

  // What was applied, and not what the path holds: the user may have saved it since.
  Base new_base(const Settlement& settlement, const Move& move) {
    const Record* applied = source_.state().record(settlement.record);
    std::optional<layer::Content> content;
    if (settlement.taken) {
      content = source_.data().open(*settlement.taken);
    } else if (applied != nullptr && applied->is_file()) {
      content = staged_content(source_, *applied);
    }
    Version version = version_after(move);
    // The workspace never held these bytes, so no file may match the version.
    if (settlement.merged && !settlement.taken) version.attributes.ctime = {};
    return rewrite_.base_of(settlement.place.path, version, content);
  }

  Version version_after(const Move& move) const {
    const Version& planned = move.after->version;
    const auto live = rewrite_.workspace().stat(move.place.path);
    const bool is_it = live && (move.after->is_directory() || (live->identity == planned.identity &&
                                                               looks_unedited(planned.attributes, live->attributes)));
    return is_it ? *live : planned;
  }

  void rebase_origins() {
    for (const auto& [id, move] : applied_at_) {
      const Record* staged = rewrite_.state().record(id);
      if (staged == nullptr || staged->is_directory() || !move->after) continue;
      Record record = *staged;
      // An earlier state may have had other bytes than those that this one borrows.
      if (record.borrows() && !source_.state().record(id)->borrows()) continue;
      record.origin = layer::Origin{move->place.path, version_after(*move)};
      rewrite_.put(std::move(record));
    }
  }

  // A record answers for a name without an entry only while the workspace's file has several.
  void stage_if_last(const LinkedName& name) {
    const Record* staged = rewrite_.state().record(name.record->id);
    if (staged == nullptr || !shows_workspace(rewrite_.state(), name.path)) return;
    // What is no change would only hide the user's later edits.
    if (*staged == *name.record && equals_workspace(source_, *staged, name.path, name.present)) {
      return rewrite_.let_go(staged->id);
    }
    if (name.present.attributes.links > 1) return;
    const Base base = base_of_origin(source_.state(), *name.record);
    Record record = *staged;
    record.origin->path = name.path;
    if (rewrite_.stage(name.path, std::move(record))) rewrite_.claim(name.path, base);
  }

  const Plan& plan_;
  const layer::Snapshot& source_;
  const State& present_;
  Rewrite rewrite_;
  std::unordered_map<layer::NodeId, const Move*> applied_at_;  // the records that were applied, and yet stay
};

}  // namespace

std::span<const Settlement> settlements_in(const Plan& plan, store::Volume volume) {
  const auto volume_of = [](const Settlement& settlement) { return settlement.place.volume; };
  return {std::ranges::lower_bound(plan.settlements, volume, {}, volume_of),
          std::ranges::upper_bound(plan.settlements, volume, {}, volume_of)};
}

const Record* shown_at(const State& state, const Settlement& settlement) {
  if (const Record* entry = state.find(settlement.place.path)) return entry;
  const Record* linked = state.record(settlement.record);
  if (linked == nullptr || linked->is_directory() || !linked->origin) return nullptr;
  const bool answers = linked->origin->version.attributes.links > 1 && settlement.unclaimed_name;
  return answers && shows_workspace(state, settlement.place.path) ? linked : nullptr;
}

bool same_record(const Record* one, const Record* other) {
  if (one == nullptr || other == nullptr || !one->is_directory()) {
    return one == other || (one != nullptr && other != nullptr && *one == *other);
  }
  const auto key = [](const Record& r) {
    return std::tie(r.id, r.attributes.mode, r.attributes.uid, r.attributes.gid);
  };
  return key(*one) == key(*other) && one->xattrs == other->xattrs &&
         one->owns(layer::kOwnXattrs) == other->owns(layer::kOwnXattrs);
}

BereftLinks find_bereft_links(const Plan& plan, const layer::Snapshot& source, const State& present) {
  BereftLinks links;
  const auto settlements = settlements_in(plan, source.volume());
  for (const Settlement& settlement : settlements) {
    const Base* base = source.state().claim(settlement.place.path);
    if (base == nullptr) continue;
    Version linked = base->version;
    linked.attributes.links = 2;
    const Record* record = source.state().match(linked).record;
    const Record* staged = record != nullptr ? present.record(record->id) : nullptr;
    if (staged != nullptr && staged->origin && staged->own != 0)
      links.unseen.emplace(staged->id, settlement.place.path);
  }
  for (const Settlement& settlement : settlements) links.unseen.erase(settlement.record);
  if (links.unseen.empty()) return links;

  std::vector<const Record*> records;
  for (const auto& [id, path] : links.unseen) records.push_back(source.state().record(id));
  links.seen = find_one_name_each(source, records);
  for (const LinkedName& name : links.seen) links.unseen.erase(name.record->id);
  for (const layer::NodeId id : named_records(present)) links.unseen.erase(id);
  return links;
}

void pin_borrowed_attributes(Rewrite& rewrite, const Plan& plan, store::Volume volume,
                             std::optional<Image> Move::*side) {
  std::vector<Record> pinned;
  const auto named = named_records(rewrite.state());
  for (const auto& [id, record] : rewrite.state().records()) {
    const Move* move =
        record.borrows() && !record.is_directory() ? plan.move_at({volume, record.origin->path}) : nullptr;
    if (move == nullptr) continue;
    if (!move->in_place) {
      // No copy is kept of such an origin, and a hollow record would go with it.
      if (!record.is_file() && named.contains(id)) pinned.emplace_back(record).own |= layer::kOwnMode;
      continue;
    }
    // Since an undo, what is at the origin's path may be another file, or a directory.
    if (move->before->version.identity != record.origin->version.identity) continue;
    const Image& image = *(move->*side);
    Record& copy = pinned.emplace_back(record);
    if (!record.owns(layer::kOwnMode)) copy.attributes.mode = image.attributes().mode;
    if (!record.owns(layer::kOwnXattrs)) copy.xattrs = image.xattrs;
    if (move->before->attributes().mode != move->after->attributes().mode) copy.own |= layer::kOwnMode;
    if (move->before->xattrs != move->after->xattrs) copy.own |= layer::kOwnXattrs;
  }
  for (Record& record : pinned) rewrite.put(std::move(record));
}

void forget_opened_versions(layer::Transaction& steps, const Plan& plan, store::Volume volume, const State& present) {
  layer::Transaction releases;
  for (const Move& move : plan.moves) {
    if (move.place.volume == volume && !move.in_place && present.claim(move.place.path) == nullptr) {
      releases.emplace_back(layer::Release{move.place.path});
    }
  }
  steps.insert(steps.begin(), releases.begin(), releases.end());
}

layer::Transaction retire(const Plan& plan, const layer::Snapshot& source, const State& present) {
  return Retirement(plan, source, present).run();
}

}  // namespace stage::stager
