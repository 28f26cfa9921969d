#include <algorithm>

#include "state/carried.h"
#include "state/entry_rules.h"
#include "state/expansion.h"

namespace stage::layer {
namespace {

// The base to compare a file with. All names of a hard link share the base of the name through which it was written.
const Base* base_at(const State& state, const EntryPlace& place, const Record& file) {
  const Base* base = state.claim(place.workspace_path);
  const Base* shared = base != nullptr && comes_from(file, base->version) ? state.claim_of_origin(file) : nullptr;
  return shared != nullptr ? shared : base;
}

// True if the file may equal its base, as far as can be told without reading its bytes and xattrs.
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

// True for a further name of a changed hard link, which expand_links() may have given its entry.
bool is_other_name(const Record& file, const EntryPlace& place, const Base& base) {
  return is_changed_link(file) && comes_from(file, base.version) && file.origin->path != place.workspace_path;
}

class FileRules {
 public:
  FileRules(const State& state, const Lower& lower, bool is_thorough)
      : state_(state), lower_(lower), is_thorough_(is_thorough) {}

  Transaction for_file(const EntryPlace& place, const Record& file) const {
    if (file.owns(kHeld)) return {};
    if (auto path = moved_origin(place, file)) {
      Record record = file;
      record.origin->path = std::move(*path);
      return {Put{std::move(record)}};
    }
    const Base* base = base_at(state_, place, file);
    if (base == nullptr || place.is_in_moved_directory())
      return has_vanished(place, file, base) ? drop_name(place, file) : Transaction();
    const bool looks_unchanged = looks_like_base(file, *base);
    if (!looks_unchanged && !is_other_name(file, place, *base)) return {};
    const auto live = lower_.stat(place.workspace_path);
    if (!is_thorough_ && live && base->version.untouched_in(*live)) return {};
    if (looks_unchanged && has_base_content(place, file, *base)) return follow_file(place, file, *base, live);
    return is_other_name(file, place, *base) && is_separated(file, live) ? drop_name(place, file) : Transaction();
  }

 private:
  // The new workspace path of a borrowed file, if the user has made the same `mv a b` as the stage, or has undone that
  // move again.
  std::optional<std::string> moved_origin(const EntryPlace& place, const Record& file) const {
    if (!file.borrows() || place.is_in_moved_directory()) return std::nullopt;
    const auto is_at = [&](const std::string& path) {
      const auto live = lower_.stat(path);
      return live && comes_from(file, *live);
    };
    const std::string& origin = file.origin->path;
    if (origin != place.workspace_path)
      return is_at(place.workspace_path) && !is_at(origin) ? std::optional(place.workspace_path) : std::nullopt;
    const bool is_lost = state_.claim_of_origin(file) == nullptr && !is_at(origin);
    return is_lost ? other_claimed_name(*file.origin) : std::nullopt;
  }

  // True if the entry only mirrored a workspace file, and the user has since deleted that. The file lies under a moved
  // directory, or has no claim.
  bool has_vanished(const EntryPlace& place, const Record& file, const Base* base) const {
    if ((file.own & (kOwnChange | kOwnContent)) != 0) return false;
    if (base != nullptr && base->version.attributes.links > 1 && comes_from(file, base->version)) {
      const auto live = lower_.stat_origin({place.workspace_path, base->version});
      return !live || !comes_from(file, *live);
    }
    const bool is_alone = base != nullptr || file.attributes.links == 1;
    if (!is_alone || file.origin->path != place.workspace_path || lower_.stat_origin(*file.origin)) return false;
    // After `mv d e` in the view, the user's `rm d/f` removes e/f too. But if all of d is gone, as after `git clean
    // -d`, the stage's move would be lost with it, so files with a standby copy stay.
    const std::string_view carrier = place.is_in_moved_directory() ? carrier_of(state_, file) : std::string_view();
    return carrier.empty() || !lower_.has_standby(*file.origin) || lower_.outlasts(carrier, file.origin->path);
  }

  bool has_base_content(const EntryPlace& place, const Record& file, const Base& base) const {
    if (file.is_file() && !file.borrows() && lower_.digest(file.blob) != base.digest) return false;
    // A base stores no xattrs, so the file's are compared with those that the workspace has now.
    return !file.owns(kOwnXattrs) || same_xattrs(file.xattrs, lower_.xattrs(place.workspace_path));
  }

  Transaction follow_file(const EntryPlace& place, const Record& file, const Base& base,
                          const std::optional<Version>& live) const {
    if (!live || !same_type(live->attributes, file.attributes)) return drop_name(place, file);
    const bool is_same_inode = live->identity == base.version.identity;
    const bool inherits = comes_from(file, base.version);
    // `cp a t; mv t a` separates a from its other hard links. That is a change, although the bytes are the same.
    if (!inherits && is_same_inode && live->attributes.links > 1 && base.version.attributes.links > 1) return {};
    const uint32_t old_links = inherits ? file.origin->version.attributes.links : 1;
    const bool was_link =
        old_links > 1 || (inherits && state_.claim(place.workspace_path)->version.attributes.links > 1);
    if (!is_same_inode && was_link) return drop_name(place, file);

    const auto first =
        inherits && file.origin->path != place.workspace_path ? lower_.stat(file.origin->path) : std::nullopt;
    Record record = successor_of(
        file, first && first->identity == live->identity ? file.origin->path : place.workspace_path, *live);
    if (S_ISLNK(live->attributes.mode)) record.target = lower_.read_link(place.workspace_path);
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
      // The view is about to show the user's edit in place of the staged bytes. That edit is older than the staged
      // file, so it gets a new mtime; otherwise `make` in the view would not rebuild from it.
      record.own = kOwnMtime;
      record.attributes.mtime = record.attributes.ctime = Time::now();
    } else if (file.borrows() && merge_attributes(file, live->attributes).mtime > live->attributes.mtime) {
      // The stage gave the file a later mtime after the user's edit, as `undo` does.
      record.own = kOwnMtime;
      std::tie(record.attributes.mtime, record.attributes.ctime) =
          std::tie(file.attributes.mtime, file.attributes.ctime);
    }
    Transaction steps;
    if (record != file) steps.emplace_back(Put{std::move(record)});
    if (state_.claim(place.workspace_path)->version != *live) steps.emplace_back(Claim{place.workspace_path, {*live}});
    return steps;
  }

  // True if the user has separated this name of a hard link from the others, by replacing or deleting one of them. If
  // no name has the inode any more, an apply has replaced them all, and they still belong together.
  bool is_separated(const Record& file, const std::optional<Version>& live) const {
    const bool has_inode = live && comes_from(file, *live);
    if (has_inode && live->attributes.links > 1) return false;
    const auto first = has_inode ? std::nullopt : lower_.stat(file.origin->path);
    return (has_inode || (first && comes_from(file, *first))) && count_names(state_, file.id) > 1;
  }

  Transaction drop_name(const EntryPlace& place, const Record& file) const {
    Transaction steps{Unlink{place.directory, place.name}};
    if (state_.claim(place.workspace_path) != nullptr) steps.emplace_back(Release{place.workspace_path});
    // A borrowing record may stay without any entry. It then stands for the names of the inode that the stage has not
    // touched.
    const bool loses_origin = file.origin && file.origin->path == place.workspace_path;
    const bool stands_for_others = file.borrows() && file.origin->version.attributes.links > 1 && !loses_origin;
    if (file.attributes.links <= 1 || (!stands_for_others && count_names(state_, file.id) <= 1)) {
      steps.emplace_back(Drop{file.id});
      return steps;
    }
    Record record = file;
    --record.attributes.links;
    if (uint32_t& counted = record.origin->version.attributes.links; counted > 2) --counted;
    if (loses_origin) record.origin->path = other_claimed_name(*file.origin).value_or(place.workspace_path);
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

Transaction steps_for_file(const State& state, const Lower& lower, bool is_thorough, const EntryPlace& place,
                           const Record& file) {
  return FileRules(state, lower, is_thorough).for_file(place, file);
}

bool may_have_steps(const State& state, const EntryPlace& place, const Record& file) {
  if (file.owns(kHeld)) return false;
  if (file.borrows()) return true;
  const Base* base = place.is_in_moved_directory() ? nullptr : base_at(state, place, file);
  return base != nullptr && (looks_like_base(file, *base) || is_other_name(file, place, *base));
}

size_t count_names(const State& state, NodeId file) {
  size_t names = 0;
  for (const auto& [directory, entries] : state.entries_read()) {
    names += std::ranges::count(entries, file, [](const auto& entry) { return entry.second; });
  }
  return names;
}

Record successor_of(const Record& old, const std::string& workspace_path, const Version& live) {
  Record record = borrowing_record(old.id, workspace_path, live);
  record.former_paths = old.former_paths;
  if (old.origin && old.origin->path != workspace_path && std::ranges::count(old.former_paths, old.origin->path) == 0) {
    record.former_paths.push_back(old.origin->path);
  }
  return record;
}

}  // namespace stage::layer
