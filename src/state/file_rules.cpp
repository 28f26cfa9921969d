#include <algorithm>

#include "state/carried.h"
#include "state/entry_rules.h"
#include "state/expansion.h"

namespace stage::layer {
namespace {

bool same_type(const Attributes& one, const Attributes& other) {
  return (one.mode & S_IFMT) == (other.mode & S_IFMT);
}

bool comes_from(const Record& record, const Version& version) {
  return record.origin && record.origin->version.identity == version.identity;
}

// The names of a hard link share the base of the one by which it was written.
const Base* base_at(const State& state, const Spot& spot, const Record& file) {
  const Base* base = state.claim(spot.home);
  const Base* shared = base != nullptr && comes_from(file, base->version) ? state.claim_of_origin(file) : nullptr;
  return shared != nullptr ? shared : base;
}

// As far as can be told without its bytes and xattrs.
bool looks_like_base(const Record& file, const Base& base) {
  const Attributes& old = base.version.attributes;
  const bool inherits = comes_from(file, base.version);
  if (!same_type(file.attributes, old) || (!inherits && (file.borrows() || file.attributes.links > 1))) return false;
  if ((!inherits || file.owns(kOwnMode)) && file.attributes.mode != old.mode) return false;
  if (file.borrows()) return true;
  if (S_ISLNK(old.mode)) return inherits || base.digest == digest_of(file.target);
  if (!file.is_file()) return file.attributes.rdev == old.rdev;
  return base.digest && !file.growing && file.attributes.size == old.size;
}

// True for a name of a changed hard link that expand_links() may have staged.
bool is_other_name(const Record& file, const Spot& spot, const Base& base) {
  return is_changed_link(file) && comes_from(file, base.version) && file.origin->path != spot.home;
}

class FileRules {
 public:
  FileRules(const State& state, const Lower& lower, bool is_thorough)
      : state_(state), lower_(lower), is_thorough_(is_thorough) {}

  Transaction for_file(const Spot& spot, const Record& file) const {
    if (file.owns(kHeld)) return {};
    if (auto path = moved_origin(spot, file)) {
      Record record = file;
      record.origin->path = std::move(*path);
      return {Put{std::move(record)}};
    }
    const Base* base = base_at(state_, spot, file);
    if (base == nullptr || spot.is_carried())
      return has_vanished(spot, file, base) ? drop_name(spot, file) : Transaction();
    const bool looks_unchanged = looks_like_base(file, *base);
    if (!looks_unchanged && !is_other_name(file, spot, *base)) return {};
    const auto live = lower_.stat(spot.home);
    if (!is_thorough_ && live && base->version.untouched_in(*live)) return {};
    if (looks_unchanged && has_base_content(spot, file, *base)) return follow_file(spot, file, *base, live);
    return is_other_name(file, spot, *base) && has_parted(file, live) ? drop_name(spot, file) : Transaction();
  }

 private:
  // Where the file that a record borrows is, if the user has made the same move as the stage, or has taken that back.
  std::optional<std::string> moved_origin(const Spot& spot, const Record& file) const {
    if (!file.borrows() || spot.is_carried()) return std::nullopt;
    const auto is_at = [&](const std::string& path) {
      const auto live = lower_.stat(path);
      return live && comes_from(file, *live);
    };
    const std::string& origin = file.origin->path;
    if (origin != spot.home) return is_at(spot.home) && !is_at(origin) ? std::optional(spot.home) : std::nullopt;
    const bool is_lost = state_.claim_of_origin(file) == nullptr && !is_at(origin);
    return is_lost ? other_claimed_name(*file.origin) : std::nullopt;
  }

  // For a file that a moved directory carries along, or that has no claim: true if it only showed the workspace's, and
  // the user has taken that away.
  bool has_vanished(const Spot& spot, const Record& file, const Base* base) const {
    if ((file.own & (kOwnChange | kOwnContent)) != 0) return false;
    if (base != nullptr && base->version.attributes.links > 1 && comes_from(file, base->version)) {
      const auto live = lower_.stat_origin({spot.home, base->version});
      return !live || !comes_from(file, *live);
    }
    const bool is_alone = base != nullptr || file.attributes.links == 1;
    if (!is_alone || file.origin->path != spot.home || lower_.stat_origin(*file.origin)) return false;
    // A deletion under a moved directory goes along. To lose all of it, as by `git clean -d`, would lose the move too.
    const std::string_view carrier = spot.is_carried() ? carrier_of(state_, file) : std::string_view();
    return carrier.empty() || !lower_.has_standby(*file.origin) || lower_.stat(carrier);
  }

  bool has_base_content(const Spot& spot, const Record& file, const Base& base) const {
    if (file.is_file() && !file.borrows() && lower_.digest(file.blob) != base.digest) return false;
    // A base holds no xattrs, so the workspace's stand in for them.
    return !file.owns(kOwnXattrs) || same_xattrs(file.xattrs, lower_.xattrs(spot.home));
  }

  Transaction follow_file(const Spot& spot, const Record& file, const Base& base,
                          const std::optional<Version>& live) const {
    if (!live || !same_type(live->attributes, file.attributes)) return drop_name(spot, file);
    const bool is_same_inode = live->identity == base.version.identity;
    const bool inherits = comes_from(file, base.version);
    // To put a copy in the place of one name of a hard link is a change.
    if (!inherits && is_same_inode && live->attributes.links > 1 && base.version.attributes.links > 1) return {};
    const uint32_t old_links = inherits ? file.origin->version.attributes.links : 1;
    const bool was_link = old_links > 1 || (inherits && state_.claim(spot.home)->version.attributes.links > 1);
    if (!is_same_inode && was_link) return drop_name(spot, file);

    const auto first = inherits && file.origin->path != spot.home ? lower_.stat(file.origin->path) : std::nullopt;
    Record record =
        successor_of(file, first && first->identity == live->identity ? file.origin->path : spot.home, *live);
    if (S_ISLNK(live->attributes.mode)) record.target = lower_.read_link(spot.home);
    record.attributes.links = std::max(file.attributes.links + live->attributes.links, old_links + 1) - old_links;
    if (record.attributes.links < file.attributes.links) {
      // The name that the user has taken away may still have its entry.
      record.attributes.links = std::max<uint32_t>(record.attributes.links, count_names(state_, file.id));
    }
    if (is_same_inode && live->attributes.mtime == base.version.attributes.mtime) {
      record.own = file.borrows() ? file.own & (kOwnAtime | kOwnMtime | kOwnOwner | kNamesKnown) : kOwnMtime;
      const Attributes& staged = file.attributes;
      Attributes& kept = record.attributes;
      std::tie(kept.atime, kept.mtime, kept.ctime) = std::tie(staged.atime, staged.mtime, staged.ctime);
      if (record.owns(kOwnOwner)) std::tie(kept.uid, kept.gid) = std::tie(staged.uid, staged.gid);
    } else if (!file.borrows() && live->attributes.mtime <= file.attributes.mtime) {
      // The user's edit is the older one, and yet it is new to whatever has been built in the view.
      record.own = kOwnMtime;
      record.attributes.mtime = record.attributes.ctime = Time::now();
    }
    Transaction steps;
    if (record != file) steps.emplace_back(Put{std::move(record)});
    if (state_.claim(spot.home)->version != *live) steps.emplace_back(Claim{spot.home, {*live}});
    return steps;
  }

  // True if the user has parted this name from the others. Where they have all gone together, an apply replaced them.
  bool has_parted(const Record& file, const std::optional<Version>& live) const {
    const bool has_inode = live && comes_from(file, *live);
    if (has_inode && live->attributes.links > 1) return false;
    const auto first = has_inode ? std::nullopt : lower_.stat(file.origin->path);
    return (has_inode || (first && comes_from(file, *first))) && count_names(state_, file.id) > 1;
  }

  Transaction drop_name(const Spot& spot, const Record& file) const {
    Transaction steps{Unlink{spot.directory, spot.name}};
    if (state_.claim(spot.home) != nullptr) steps.emplace_back(Release{spot.home});
    // What borrows may stay without an entry, to answer for names that the stage has not touched.
    const bool loses_origin = file.origin && file.origin->path == spot.home;
    const bool answers = file.borrows() && file.origin->version.attributes.links > 1 && !loses_origin;
    if (file.attributes.links <= 1 || (!answers && count_names(state_, file.id) <= 1)) {
      steps.emplace_back(Drop{file.id});
      return steps;
    }
    Record record = file;
    --record.attributes.links;
    if (uint32_t& counted = record.origin->version.attributes.links; counted > 2) --counted;
    if (loses_origin) record.origin->path = other_claimed_name(*file.origin).value_or(spot.home);
    steps.emplace_back(Put{std::move(record)});
    return steps;
  }

  std::optional<std::string> other_claimed_name(const Origin& link) const {
    for (const auto& [directory, claims] : state_.all_claims()) {
      for (const auto& [name, base] : claims) {
        const auto live =
            base.version.identity == link.version.identity ? lower_.stat(join(directory, name)) : std::nullopt;
        if (live && live->identity == link.version.identity) return join(directory, name);
      }
    }
    return std::nullopt;
  }

  const State& state_;
  const Lower& lower_;
  const bool is_thorough_;
};

}  // namespace

Transaction steps_for_file(const State& state, const Lower& lower, bool is_thorough, const Spot& spot,
                           const Record& file) {
  return FileRules(state, lower, is_thorough).for_file(spot, file);
}

bool may_have_steps(const State& state, const Spot& spot, const Record& file) {
  if (file.owns(kHeld)) return false;
  if (file.borrows()) return true;
  const Base* base = spot.is_carried() ? nullptr : base_at(state, spot, file);
  return base != nullptr && (looks_like_base(file, *base) || is_other_name(file, spot, *base));
}

size_t count_names(const State& state, NodeId file) {
  size_t names = 0;
  for (const auto& [directory, entries] : state.entries_read()) {
    names += std::ranges::count(entries, file, [](const auto& entry) { return entry.second; });
  }
  return names;
}

Record successor_of(const Record& old, const std::string& home, const Version& live) {
  Record record = borrowing_record(old.id, home, live);
  record.former_paths = old.former_paths;
  if (old.origin && old.origin->path != home && std::ranges::count(old.former_paths, old.origin->path) == 0) {
    record.former_paths.push_back(old.origin->path);
  }
  return record;
}

}  // namespace stage::layer
