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

  Transaction for_directory(const Spot& spot, const Record& directory) const {
    if (!directory.borrows() || directory.origin->path != spot.home) return merge_directories(spot, directory);
    const auto live = spot.is_carried() ? lower_.stat_origin(*directory.origin) : lower_.stat(spot.home);
    if (live && S_ISDIR(live->attributes.mode)) return follow_attributes(spot, directory, *live);
    if (directory.owns(kHeld)) return {Put{without_borrowing(directory, lower_)}};
    return drop_if_all_gone(spot, directory);
  }

 private:
  // mv a b; mkdir a; mv b/c a/c. Without its claim, c would show in b again.
  bool needs_claim(const Spot& spot) const {
    const Record* above = state_.borrower_of(parent_of(spot.home));
    return above != nullptr && above->id != spot.directory;
  }

  // chmod 700 d; chmod 755 d.
  Transaction follow_attributes(const Spot& spot, const Record& directory, const Version& live) const {
    const Base* base = state_.claim(spot.home);
    if (base == nullptr || spot.is_carried() || (!is_thorough_ && base->version.untouched_in(live))) return {};
    if (needs_claim(spot)) return {};
    Record record = directory;
    if (record.attributes.mode == base->version.attributes.mode) record.own &= ~kOwnMode;
    if (record.owns(kOwnXattrs) && same_xattrs(record.xattrs, lower_.xattrs(spot.home))) {
      record.own &= ~kOwnXattrs;
      record.xattrs.clear();
    }
    Transaction steps;
    if ((record.own & kOwnChange) == 0) steps.emplace_back(Release{spot.home});
    if (record != directory) steps.emplace_back(Put{std::move(record)});
    return steps;
  }

  Transaction merge_directories(const Spot& spot, const Record& directory) const {
    if (state_.borrower_of(spot.home) != nullptr) return {};
    const auto live = lower_.stat(spot.home);
    if (!live || !S_ISDIR(live->attributes.mode)) return {};
    Transaction steps;
    if (directory.borrows()) {
      lower_.list(directory.origin->path);  // If it cannot be read, it cannot be expanded, and has to go on borrowing.
      steps = expand_directory(state_, directory, lower_);
    }
    const Record own = directory.borrows() ? without_borrowing(directory, lower_) : directory;
    const Base* claim = state_.claim(spot.home);
    const bool was_directory = claim != nullptr && S_ISDIR(claim->version.attributes.mode);
    const Version& base = was_directory ? claim->version : *live;

    Record record = successor_of(directory, spot.home, *live);
    const Attributes& mine = own.attributes;
    Attributes& merged = record.attributes;
    std::tie(merged.mode, merged.uid, merged.gid) = std::tie(mine.mode, mine.uid, mine.gid);
    std::tie(merged.mtime, merged.ctime) = std::tie(mine.mtime, mine.ctime);
    if (mine.mode != base.attributes.mode) record.own |= kOwnMode;
    if (mine.uid != base.attributes.uid || mine.gid != base.attributes.gid) record.own |= kOwnOwner;
    if (!same_xattrs(own.xattrs, lower_.xattrs(spot.home))) {
      record.own |= kOwnXattrs;
      record.xattrs = own.xattrs;
    }
    if ((record.own & kOwnChange) != 0 || spot.is_carried()) {
      if (!was_directory) steps.emplace_back(Claim{spot.home, {*live}});
    } else if (claim != nullptr && !needs_claim(spot)) {
      steps.emplace_back(Release{spot.home});
    }
    if (!was_directory) record.own |= kHeld;
    steps.emplace_back(Put{std::move(record)});
    return steps;
  }

  // For a directory that the workspace has lost. It stays if anything in it is the stage's work.
  Transaction drop_if_all_gone(const Spot& spot, const Record& directory) const {
    const Base* base = state_.claim(spot.home);
    const bool has_own_mode =
        directory.owns(kOwnMode) && (base == nullptr || base->version.attributes.mode != directory.attributes.mode);
    if (has_own_mode || (directory.owns(kOwnXattrs) && !directory.xattrs.empty())) return {};
    Transaction steps;
    if (const State::Entries* entries = state_.entries(directory.id)) {
      for (const auto& [name, id] : *entries) {
        const Record* inner = state_.record(id);
        if (inner == nullptr) return {};
        const Spot inside{directory.id, name, join(spot.view_path, name), join(spot.home, name)};
        Transaction more = inner->is_directory() ? for_directory(inside, *inner)
                                                 : steps_for_file(state_, lower_, is_thorough_, inside, *inner);
        if (more.empty() || !std::holds_alternative<Unlink>(more.front())) return {};
        // The names of a hard link go one at a time, or each would count the other as staying.
        const bool is_partial = std::get<Unlink>(more.front()).directory != directory.id;
        if (is_partial) return more;
        if (!inner->is_directory() && inner->attributes.links > 1 && count_names(state_, id) > 1) return more;
        std::ranges::move(more, std::back_inserter(steps));
      }
    }
    steps.emplace(steps.begin(), Unlink{spot.directory, spot.name});
    steps.emplace_back(Drop{directory.id});
    if (base != nullptr) steps.emplace_back(Release{spot.home});
    return steps;
  }

  const State& state_;
  const Lower& lower_;
  const bool is_thorough_;
};

}  // namespace

Transaction steps_for_directory(const State& state, const Lower& lower, bool is_thorough, const Spot& spot,
                                const Record& directory) {
  return DirectoryRules(state, lower, is_thorough).for_directory(spot, directory);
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
