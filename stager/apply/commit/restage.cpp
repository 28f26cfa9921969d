#include "stager/apply/commit/restage.h"

#include <unordered_map>
#include <unordered_set>

#include "layer/compare.h"
#include "stager/apply/commit/images.h"
#include "stager/apply/commit/retire.h"
#include "stager/apply/commit/rewrite.h"

namespace stage::stager {
namespace {

using layer::Base;
using layer::Record;
using layer::State;
using layer::Version;

// A base whose version no file has, so that only its digest can match: the workspace never held its bytes.
bool is_virtual(const Base& base) {
  return base.version.attributes.ctime == Time{};
}

// The version that a file has now, if the move displaced it at version `then` and it is back.
std::optional<Version> version_back(const Move* move, const Version& then, const layer::Workspace& workspace) {
  if (move == nullptr || !move->before || !then.untouched_in(move->before->version)) return std::nullopt;
  auto live = workspace.stat(move->place.path);
  if (live && !move->before->is_directory() && !looks_unedited(move->before->attributes(), live->attributes)) {
    live.reset();
  }
  return live;
}

class Restaging {
 public:
  Restaging(const Plan& plan, const layer::Snapshot& before, const State& present)
      : plan_(plan),
        before_(before),
        present_(present),
        workspace_(before.workspace()),
        rewrite_(present, workspace_, before.data()) {}

  layer::Transaction run() {
    pin_borrowed_attributes(rewrite_, plan_, before_.volume(), &Move::after);
    for (const Settlement& settlement : settlements_in(plan_, before_.volume())) {
      const std::string& path = settlement.place.path;
      const Record* staged = present_.find(path);
      const bool on_the_way = staged != nullptr && staged->is_directory() && staged->borrows();
      const bool staged_anew = staged != nullptr ? !on_the_way && !present_.is_hollow(*staged, path)
                                                 : !path.empty() && !shows_workspace(present_, path);
      if (staged_anew && (plan_.action == Action::apply || settlement.idle)) {
        keep_staged(settlement);
      } else {
        restore(settlement, on_the_way ? staged : nullptr);
      }
    }
    restore_nameless_links();
    return rewrite_.finish();
  }

 private:
  const Move* move_at(const std::string& path) const { return plan_.move_at({before_.volume(), path}); }

  // The file is back, but maybe as a copy, and with a new ctime for sure.
  Version rebased(const std::string& path, const Version& then) const {
    const Move* move = move_at(path);
    if (const auto back = version_back(move, then, workspace_)) return *back;
    Version version = then;
    if (move != nullptr && move->before && move->before->version.identity == then.identity) {
      if (const auto live = workspace_.stat(path)) version.identity = live->identity;
    }
    return version;
  }

  std::optional<Base> old_base(const std::string& path) {
    const Base* claim = before_.state().claim(path);
    if (claim == nullptr) return std::nullopt;
    Base base = *claim;
    base.version = rebased(path, base.version);
    if (claim->version.attributes.links > 1) linked_inodes_.insert(claim->version.identity.inode);
    return base;
  }

  Base fresh_base(const std::string& path, const Version& live) {
    return rewrite_.base_of(path, live, workspace_content(workspace_, path));
  }

  void restore(const Settlement& settlement, const Record* on_the_way) {
    const std::string& path = settlement.place.path;
    const Record* old = shown_at(before_.state(), settlement);
    std::optional<Base> base = old_base(path);
    if (old == nullptr && on_the_way != nullptr && holds_changes(*on_the_way, path)) return;
    if (old == nullptr) {
      rewrite_.unstage(path);
    } else if (old->is_directory()) {
      rewrite_.stage_directory(path, directory_record(*old, on_the_way));
      if (const auto live = workspace_.stat(path); live && S_ISDIR(live->attributes.mode)) return;
    } else {
      const Record* later = later_link(path);
      rewrite_.stage(path, later != nullptr ? *rewrite_.state().record(later->id) : with_later_times(*old, path));
      const auto live = base || before_.state().find(path) != nullptr ? std::nullopt : workspace_.stat(path);
      if (live) base = fresh_base(path, *live);
    }
    if (old == nullptr && base) rewrite_.clear(path);
    rewrite_.claim(path, base);
  }

  bool holds_changes(const Record& directory, const std::string& path) const {
    return !present_.is_hollow(directory, path) && workspace_.directory(path) != nullptr;
  }

  Record with_rebased_origin(Record record) const {
    if (record.origin) record.origin->version = rebased(record.origin->path, record.origin->version);
    return record;
  }

  Record directory_record(const Record& old, const Record* on_the_way) const {
    Record record = with_rebased_origin(old);
    if (on_the_way == nullptr) return record;
    if (on_the_way->owns(layer::kOwnMode)) record.attributes.mode = on_the_way->attributes.mode;
    if (on_the_way->owns(layer::kOwnXattrs)) record.xattrs = on_the_way->xattrs;
    record.own |= on_the_way->own & (layer::kOwnMode | layer::kOwnXattrs);
    return record;
  }

  // The record of a hard link that the apply brought here, and that has been staged under another name since.
  const Record* later_link(const std::string& path) const {
    const Move* move = move_at(path);
    if (move == nullptr || !move->brings_file()) return nullptr;
    Version linked = move->after->version;
    linked.attributes.links = 2;
    return present_.match(linked).record;
  }

  Record file_record(const Record& old) {
    Record record = with_rebased_origin(old);
    const auto [known, is_new] = ids_.emplace(old.id, old.id);
    const Record* rival = present_.record(old.id);
    if (is_new && rival != nullptr && plan_.action == Action::apply && !same_record(rival, &old)) {
      known->second = rewrite_.state().next_id();
    }
    record.id = known->second;
    return record;
  }

  // A file that has only been touched since counts as not staged anew, yet keeps that time.
  Record with_later_times(const Record& old, const std::string& path) {
    Record record = file_record(old);
    const Record* touched = plan_.action == Action::apply ? present_.find(path) : nullptr;
    if (touched == nullptr || touched->is_directory() || !touched->owns(layer::kOwnMtime)) return record;
    record.attributes.mtime = touched->attributes.mtime;
    record.own |= layer::kOwnMtime;
    return record;
  }

  void keep_staged(const Settlement& settlement) {
    const std::string& path = settlement.place.path;
    const Move* move = move_at(path);
    if (move == nullptr) return;
    const Base* claim = present_.claim(path);
    const auto live = workspace_.stat(path);
    std::optional<Base> base = old_base(path);
    // What is staged on top of a merge has the user's lines in it.
    const bool has_their_lines = settlement.merged && claim != nullptr && !is_virtual(*claim);
    if (live && (has_their_lines || !base)) {
      // A file that the user had added too was never the stage's base.
      const bool was_rival = !base && !has_their_lines && move->takes_file() && !settlement.unclaimed_name;
      base = fresh_base(path, *live);
      base->overtaken = was_rival;
    }
    if (base && claim != nullptr) base->overtaken |= claim->overtaken;
    const Record* staged = present_.find(path);
    if (staged != nullptr && staged->is_directory() && move->before && move->before->is_directory()) {
      return rewrite_.stage_directory(path, *staged);
    }
    rewrite_.claim(path, base);
  }

  void restore_nameless_links() {
    if (linked_inodes_.empty()) return;
    for (const auto& [id, record] : before_.state().records()) {
      if (record.is_directory() || !record.origin || ids_.contains(id)) continue;
      const Record* staged = present_.record(id);
      const bool is_free = staged == nullptr || (plan_.action == Action::discard && staged->blob == record.blob);
      if (is_free && linked_inodes_.contains(record.origin->version.identity.inode)) {
        rewrite_.put(with_rebased_origin(record));
      }
    }
  }

  const Plan& plan_;
  const layer::Snapshot& before_;
  const State& present_;
  const layer::Workspace& workspace_;
  Rewrite rewrite_;
  std::unordered_map<layer::NodeId, layer::NodeId> ids_;  // of the files restored: then, and now
  std::unordered_set<uint64_t> linked_inodes_;            // of the claims restored
};

}  // namespace

layer::Transaction restage(const Plan& plan, const layer::Snapshot& before, const State& present) {
  return Restaging(plan, before, present).run();
}

layer::Transaction refresh_bases(const Plan& plan, const layer::Workspace& workspace, store::Volume volume,
                                 const State& present) {
  layer::Transaction steps;
  for (const Move& move : plan.moves) {
    const Base* claim = move.place.volume == volume && move.takes_file() ? present.claim(move.place.path) : nullptr;
    const auto back = claim != nullptr ? version_back(&move, claim->version, workspace) : std::nullopt;
    if (!back || back->identity != claim->version.identity || back->untouched_in(claim->version)) continue;
    Base base = *claim;
    base.version = *back;
    steps.emplace_back(layer::Claim{move.place.path, base});
  }
  return steps;
}

}  // namespace stage::stager
