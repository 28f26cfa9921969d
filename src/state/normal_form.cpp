#include "state/normal_form.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "state/expansion.h"

namespace stage::layer {
namespace {

constexpr uint8_t kOwnChange = kOwnMode | kOwnOwner | kOwnXattrs;

// An entry of the state.
struct Spot {
  NodeId directory;
  std::string name;
  std::string view_path;
  // The workspace path that the view would show here if the entry were not there.
  std::string home;

  // True under a moved directory.
  bool is_carried() const { return home != view_path; }
};

// Nothing where the view could show nothing of the workspace's, as in a directory that only the stage has.
std::optional<Spot> spot_of(const Record* parent, std::string_view view_path, const Record& record) {
  const Name name = name_of(view_path);
  const bool parent_borrows = parent == nullptr || parent->borrows();
  if (!parent_borrows && !(record.borrows() && record.origin->path == view_path)) return std::nullopt;
  return Spot{parent != nullptr ? parent->id : kRootId, std::string(name), std::string(view_path),
              parent != nullptr && parent_borrows ? join(parent->origin->path, name) : std::string(view_path)};
}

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

size_t count_names(const State& state, NodeId file) {
  size_t names = 0;
  for (const auto& [directory, entries] : state.all_entries()) {
    names += std::ranges::count(entries, file, [](const auto& entry) { return entry.second; });
  }
  return names;
}

// A record that borrows from `home` in the place of `old`. Rules still know it by the paths that they knew `old` by.
Record successor_of(const Record& old, const std::string& home, const Version& live) {
  Record record = borrowing_record(old.id, home, live);
  record.former_paths = old.former_paths;
  if (old.origin && old.origin->path != home && std::ranges::count(old.former_paths, old.origin->path) == 0) {
    record.former_paths.push_back(old.origin->path);
  }
  return record;
}

// Decides about one entry.
class Normalizer {
 public:
  Normalizer(const State& state, const Lower& lower, bool is_thorough)
      : state_(state), lower_(lower), is_thorough_(is_thorough) {}

  Transaction steps_for(const Spot& spot, const Record& record) const {
    try {
      return record.is_directory() ? for_directory(spot, record) : for_file(spot, record);
    } catch (const Error& error) {
      if (error.cause() != EACCES) throw;
      return {};
    }
  }

 private:
  Transaction for_file(const Spot& spot, const Record& file) const {
    if (file.owns(kHeld)) return {};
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

  // For a file that a moved directory carries along, or that has no claim: true if it only showed the workspace's, and
  // the user has taken that away.
  bool has_vanished(const Spot& spot, const Record& file, const Base* base) const {
    if ((file.own & (kOwnChange | kOwnContent)) != 0) return false;
    if (base != nullptr && base->version.attributes.links > 1 && comes_from(file, base->version)) {
      const auto live = lower_.stat_origin({spot.home, base->version});
      return !live || !comes_from(file, *live);
    }
    const bool is_alone = base != nullptr || file.attributes.links == 1;
    return is_alone && file.origin->path == spot.home && !lower_.stat_origin(*file.origin);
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
    if (!inherits && is_same_inode && live->attributes.links > 1) return {};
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

  Transaction for_directory(const Spot& spot, const Record& directory) const {
    if (!directory.borrows() || directory.origin->path != spot.home) return merge_directories(spot, directory);
    const auto live = spot.is_carried() ? lower_.stat_origin(*directory.origin) : lower_.stat(spot.home);
    if (live && S_ISDIR(live->attributes.mode)) return follow_attributes(spot, directory, *live);
    if (directory.owns(kHeld)) return {Put{without_borrowing(directory, lower_)}};
    return drop_if_all_gone(spot, directory);
  }

  // chmod 700 d; chmod 755 d.
  Transaction follow_attributes(const Spot& spot, const Record& directory, const Version& live) const {
    const Base* base = state_.claim(spot.home);
    if (base == nullptr || spot.is_carried() || (!is_thorough_ && base->version.untouched_in(live))) return {};
    // mv a b; mkdir a; mv b/c a/c. Without its claim, c would show in b again.
    const Record* above = state_.borrower_of(parent_of(spot.home));
    if (above != nullptr && above->id != spot.directory) return {};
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
    } else if (claim != nullptr) {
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
        Transaction more = inner->is_directory() ? for_directory(inside, *inner) : for_file(inside, *inner);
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

// True if it changed an entry.
bool normalize_all(State& state, const Lower& lower, bool is_thorough) {
  bool has_changed = false;
  const Normalizer normalizer(state, lower, is_thorough);
  const auto visit = [&](NodeId directory, const std::string& path) {
    for (;;) {
      const Record* record = state.child(directory, name_of(path));
      const auto spot = record != nullptr ? spot_of(state.record(directory), path, *record) : std::nullopt;
      Transaction steps = spot ? normalizer.steps_for(*spot, *record) : Transaction();
      const bool drops = !steps.empty() && std::holds_alternative<Unlink>(steps.front());
      has_changed |= !steps.empty();
      state.consume(steps);
      if (!drops) return;  // Else what went may have been all that kept a directory.
    }
  };
  std::vector<std::pair<NodeId, std::string>> pending{{kRootId, ""}};
  // A damaged journal could hold a loop.
  for (size_t left = state.all_entries().size() + state.records().size() + 1; !pending.empty() && left > 0; --left) {
    const auto [id, path] = std::move(pending.back());
    pending.pop_back();
    const Record* directory = state.record(id);
    const State::Entries* entries = state.entries(id);
    if (entries == nullptr) continue;
    const bool has_moved = directory != nullptr && directory->borrows() && directory->origin->path != path;
    const auto origin = has_moved ? stat_if_allowed(lower, directory->origin->path) : std::nullopt;
    const bool has_same_files = origin && has_known_children(*directory, *origin);
    std::vector<std::string> names;
    for (const auto& [name, inner] : *entries) {
      const Record* record = state.record(inner);
      if (record == nullptr) continue;
      const bool may_matter = record->origin || (directory == nullptr || directory->borrows());
      if (record->is_directory() || (may_matter && !has_same_files)) names.push_back(name);
    }
    for (const std::string& name : names) {
      std::string inner_path = join(path, name);
      visit(id, inner_path);
      const Record* inner = state.child(id, Name(name));
      if (inner != nullptr && inner->is_directory()) pending.emplace_back(inner->id, std::move(inner_path));
    }
  }
  // The root has no entry, and no claim.
  const Record* root = state.record(kRootId);
  if (root != nullptr && root->owns(kOwnMode) && root->attributes.mode == root->origin->version.attributes.mode) {
    Record record = *root;
    record.own &= ~kOwnMode;
    state.apply(Put{std::move(record)});
  }
  return has_changed;
}

}  // namespace

bool may_follow_workspace(const State& state, const std::string& view_path, const Record& record) {
  if (view_path.empty() || (!record.is_directory() && record.owns(kHeld))) return false;
  if (!record.is_directory() && !record.borrows() && state.claim(view_path) == nullptr) return false;
  const auto spot = spot_of(state.find(parent_of(view_path)), view_path, record);
  if (!spot || record.is_directory()) return spot.has_value();
  const Base* base = base_at(state, *spot, record);
  if (base == nullptr || spot->is_carried())
    return record.borrows() && (base != nullptr || record.origin->path == spot->home);
  return looks_like_base(record, *base) || is_other_name(record, *spot, *base);
}

Transaction normalize_entry(const State& state, const std::string& view_path, const Lower& lower) {
  const Record* record = view_path.empty() ? nullptr : state.find(view_path);
  const auto spot = record != nullptr ? spot_of(state.find(parent_of(view_path)), view_path, *record) : std::nullopt;
  return spot ? Normalizer(state, lower, false).steps_for(*spot, *record) : Transaction();
}

void catch_up(State& state, const Lower& lower) {
  normalize_all(state, lower, false);
  state.apply(expand_moved_directories(state, lower));
  state.apply(expand_links(state, lower));
}

bool normalize(State& state, const Lower& lower) {
  return normalize_all(state, lower, true);
}

Record without_borrowing(const Record& directory, const Lower& lower) {
  Record record = directory;
  const auto live = lower.stat_origin(*directory.origin);
  if (live) record.attributes = merge_attributes(directory, live->attributes);
  if (live && !directory.owns(kOwnXattrs)) record.xattrs = lower.xattrs_of_origin(*directory.origin);
  record.own = (record.own & kOwnAll) | kOwnContent | kOwnXattrs;
  return record;
}

Transaction drop_vanished_children(const State& state, const Lower& lower) {
  const Normalizer normalizer(state, lower, false);
  Transaction steps;
  for (const auto& [id, entries] : state.all_entries()) {
    const Record* moved = state.record(id);
    if (moved == nullptr || !has_moved(state, *moved)) continue;
    const auto origin = stat_if_allowed(lower, moved->origin->path);
    if (origin && has_known_children(*moved, *origin)) continue;
    for (const auto& [name, inner] : entries) {
      const Record* child = state.record(inner);
      const std::string home = join(moved->origin->path, name);
      // The names of a hard link would have to go one at a time.
      if (child == nullptr || !child->borrows() || child->origin->path != home) continue;
      if (!child->is_directory() && child->attributes.links > 1) continue;
      Transaction more = normalizer.steps_for({id, name, "", home}, *child);
      if (!more.empty() && std::holds_alternative<Unlink>(more.front()))
        std::ranges::move(more, std::back_inserter(steps));
    }
  }
  return steps;
}

}  // namespace stage::layer
