#include <algorithm>
#include <iterator>

#include "state/entry_rules.h"
#include "state/expansion.h"
#include "state/normal_form.h"

namespace stage::layer {
namespace {

class DirectoryRules {
 public:
  DirectoryRules(const State& state, const Lower& lower, bool is_thorough)
      : state_(state), lower_(lower), is_thorough_(is_thorough) {}

  Transaction for_directory(const EntryPlace& place, const Record& directory) const {
    if (!directory.borrows() || directory.origin->path != place.workspace_path)
      return merge_directories(place, directory);
    const auto live =
        place.is_in_moved_directory() ? lower_.stat_origin(*directory.origin) : lower_.stat(place.workspace_path);
    if (live && S_ISDIR(live->attributes.mode)) return follow_attributes(place, directory, *live);
    if (directory.owns(kHeld)) return {Put{without_borrowing(directory, lower_)}};
    return drop_if_all_gone(place, directory);
  }

 private:
  // True if the claim must stay although the directory is back at its own path. After `mv a b; mkdir a; mv b/c a/c`, b
  // still borrows from the workspace's a, and only the claim on a/c keeps c from showing in b again.
  bool needs_claim(const EntryPlace& place) const {
    const Record* above = state_.borrower_of(parent_of(place.workspace_path));
    return above != nullptr && above->id != place.directory;
  }

  // Lets a directory's attributes follow the workspace again once the stage has set them back, as with `chmod 700 d;
  // chmod 755 d`.
  Transaction follow_attributes(const EntryPlace& place, const Record& directory, const Version& live) const {
    const Base* base = state_.claim(place.workspace_path);
    if (base == nullptr || place.is_in_moved_directory() || (!is_thorough_ && base->version.untouched_in(live)))
      return {};
    if (needs_claim(place)) return {};
    Record record = directory;
    if (record.attributes.mode == base->version.attributes.mode) record.own &= ~kOwnMode;
    if (record.owns(kOwnXattrs) && same_xattrs(record.xattrs, lower_.xattrs(place.workspace_path))) {
      record.own &= ~kOwnXattrs;
      record.xattrs.clear();
    }
    Transaction steps;
    if ((record.own & kOwnChange) == 0) steps.emplace_back(Release{place.workspace_path});
    if (record != directory) steps.emplace_back(Put{std::move(record)});
    return steps;
  }

  Transaction merge_directories(const EntryPlace& place, const Record& directory) const {
    if (state_.borrower_of(place.workspace_path) != nullptr) return {};
    const auto live = lower_.stat(place.workspace_path);
    if (!live || !S_ISDIR(live->attributes.mode)) return {};
    Transaction steps;
    if (directory.borrows()) {
      // This throws for an unreadable origin, which cannot be expanded and must stay borrowed.
      lower_.list(directory.origin->path);
      steps = expand_directory(state_, directory, lower_);
    }
    const Record own = directory.borrows() ? without_borrowing(directory, lower_) : directory;
    const Base* claim = state_.claim(place.workspace_path);
    const bool was_directory = claim != nullptr && S_ISDIR(claim->version.attributes.mode);
    const Version& base = was_directory ? claim->version : *live;

    Record record = successor_of(directory, place.workspace_path, *live);
    const Attributes& mine = own.attributes;
    Attributes& merged = record.attributes;
    std::tie(merged.mode, merged.uid, merged.gid) = std::tie(mine.mode, mine.uid, mine.gid);
    std::tie(merged.mtime, merged.ctime) = std::tie(mine.mtime, mine.ctime);
    if (mine.mode != base.attributes.mode) record.own |= kOwnMode;
    if (mine.uid != base.attributes.uid || mine.gid != base.attributes.gid) record.own |= kOwnOwner;
    if (!same_xattrs(own.xattrs, lower_.xattrs(place.workspace_path))) {
      record.own |= kOwnXattrs;
      record.xattrs = own.xattrs;
    }
    if ((record.own & kOwnChange) != 0 || place.is_in_moved_directory()) {
      if (!was_directory) steps.emplace_back(Claim{place.workspace_path, {*live}});
    } else if (claim != nullptr && !needs_claim(place)) {
      steps.emplace_back(Release{place.workspace_path});
    }
    if (!was_directory) record.own |= kHeld;
    steps.emplace_back(Put{std::move(record)});
    return steps;
  }

  // Drops a borrowing directory that the user has removed from the workspace, unless anything in it is the stage's
  // work.
  Transaction drop_if_all_gone(const EntryPlace& place, const Record& directory) const {
    const Base* base = state_.claim(place.workspace_path);
    const bool has_own_mode =
        directory.owns(kOwnMode) && (base == nullptr || base->version.attributes.mode != directory.attributes.mode);
    if (has_own_mode || (directory.owns(kOwnXattrs) && !directory.xattrs.empty())) return {};
    Transaction steps;
    if (const State::Entries* entries = state_.entries(directory.id)) {
      for (const auto& [name, id] : *entries) {
        const Record* inner = state_.record(id);
        if (inner == nullptr) return {};
        const EntryPlace inside{directory.id, name, join(place.view_path, name), join(place.workspace_path, name)};
        Transaction more = inner->is_directory() ? for_directory(inside, *inner)
                                                 : steps_for_file(state_, lower_, is_thorough_, inside, *inner);
        if (more.empty() || !std::holds_alternative<Unlink>(more.front())) return {};
        // The names of a hard link are dropped in separate transactions. In a single one, each would count the other as
        // staying, and the record would be left behind.
        const bool is_partial = std::get<Unlink>(more.front()).directory != directory.id;
        if (is_partial) return more;
        if (!inner->is_directory() && inner->attributes.links > 1 && count_names(state_, id) > 1) return more;
        std::ranges::move(more, std::back_inserter(steps));
      }
    }
    steps.emplace(steps.begin(), Unlink{place.directory, place.name});
    steps.emplace_back(Drop{directory.id});
    if (base != nullptr) steps.emplace_back(Release{place.workspace_path});
    return steps;
  }

  const State& state_;
  const Lower& lower_;
  const bool is_thorough_;
};

}  // namespace

Transaction steps_for_directory(const State& state, const Lower& lower, bool is_thorough, const EntryPlace& place,
                                const Record& directory) {
  return DirectoryRules(state, lower, is_thorough).for_directory(place, directory);
}

Record without_borrowing(const Record& directory, const Lower& lower) {
  Record record = directory;
  const auto live = lower.stat_origin(*directory.origin);
  if (live) record.attributes = merge_attributes(directory, live->attributes);
  if (live && !directory.owns(kOwnXattrs)) record.xattrs = lower.xattrs_of_origin(*directory.origin);
  record.own = (record.own & kOwnAll) | kOwnContent | kOwnXattrs;
  return record;
}

}  // namespace stage::layer
