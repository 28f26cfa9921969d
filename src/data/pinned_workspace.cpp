// Reading a Workspace whose base is pinned. It shows what the manifest has, and beside that the ignored entries of the
// real directory. If the user has made a real directory unreadable, only those ignored entries are lost.

#include <dirent.h>

#include <algorithm>

#include "base/error.h"
#include "data/pinned_base.h"
#include "data/pinned_file.h"
#include "data/workspace.h"
#include "state/unless_denied.h"

namespace stage::layer {

std::shared_ptr<const PinnedBase> Workspace::open_base(uint32_t id) const {
  return id != 0 ? std::make_shared<const PinnedBase>(stage_, volume_, id) : nullptr;
}

void Workspace::use_base(std::shared_ptr<const PinnedBase> base) {
  const std::lock_guard lock(mutex_);
  is_pinned_ = base != nullptr;
  pinned_.swap(base);
}

std::shared_ptr<const PinnedBase> Workspace::pinned() const {
  if (!is_pinned_) return nullptr;
  const std::lock_guard lock(mutex_);
  return pinned_;
}

std::string Workspace::host_path(std::string_view path) const {
  const auto base = pinned();
  if (auto place = base ? base->place_in_git(path) : std::nullopt) return std::move(*place);
  return path.empty() ? root_ : join(root_, path);
}

bool Workspace::holds_still(std::string_view directory, Name name, bool is_directory) const {
  const auto base = pinned();
  return base && !name.empty() && !base->shows_live(join(directory, name), is_directory);
}

SharedFd Workspace::directory(const PinnedBase& base, std::string_view path) const {
  if (base.manifest().rows_in(path) == nullptr) return base.shows_live(path, true) ? real_directory(path) : nullptr;
  if (const auto place = base.place_in_git(path)) {
    Fd stored = try_open_at(AT_FDCWD, *place, O_PATH | O_DIRECTORY);
    return stored ? std::make_shared<const Fd>(std::move(stored)) : base.quiet_directory();
  }
  const SharedFd real = unless_denied([&] { return real_directory(path); });
  return real ? real : base.quiet_directory();
}

std::optional<Version> Workspace::stat_in(const PinnedBase& base, std::string_view directory, Name name) const {
  if (const Manifest::Row* row = base.manifest().find(directory, name)) return row->version();
  if (base.place_in_git(directory)) return std::nullopt;
  const auto look = [&] { return real_stat_in(directory, name); };
  const auto live = base.manifest().rows_in(directory) != nullptr ? unless_denied(look) : look();
  if (!live || !base.shows_live(join(directory, name), S_ISDIR(live->attributes.mode))) return std::nullopt;
  return base.as_shown(*live);
}

std::vector<DirectoryEntry> Workspace::list(const PinnedBase& base, std::string_view path) const {
  const std::vector<Manifest::Row>* rows = base.manifest().rows_in(path);
  if (rows == nullptr) return base.shows_live(path, true) ? real_list(path) : std::vector<DirectoryEntry>();
  std::vector<DirectoryEntry> entries;
  if (!base.place_in_git(path)) entries = unless_denied([&] { return real_list(path); });
  std::erase_if(entries, [&](const DirectoryEntry& entry) {
    const Name name(entry.name);
    if (std::ranges::binary_search(*rows, std::string_view(name), {}, &Manifest::Row::name)) return true;
    if (entry.type == DT_UNKNOWN) return !stat_in(base, path, name);
    return !base.shows_live(join(path, name), entry.type == DT_DIR);
  });
  for (const Manifest::Row& row : *rows) {
    if (row.name.empty()) continue;
    const Version version = row.version();
    entries.push_back(
        {std::string(row.name), version.identity.inode, static_cast<unsigned char>(IFTODT(version.attributes.mode))});
  }
  return entries;
}

Fd Workspace::open(const PinnedBase& base, std::string_view path) const {
  const Manifest::Row* row = base.manifest().find(path);
  if (row == nullptr) return base.shows_live(path, false) ? real_open(path) : Fd();
  const PinnedEntry entry = row->entry();
  return entry.is_file() ? base.open_source(path, entry) : Fd();
}

SharedFd Workspace::open_shared(std::string_view path) const {
  const auto base = pinned();
  const Manifest::Row* row = base ? base->manifest().find(path) : nullptr;
  if (row == nullptr) {
    Fd fd = open(path);
    return fd ? std::make_shared<const Fd>(std::move(fd)) : nullptr;
  }
  const PinnedEntry entry = row->entry();
  if (!entry.is_file()) return nullptr;
  if (entry.source == ByteSource::git_blob && entry.stamp != 0) {
    Fd real = unless_denied([&] { return real_open(path); });
    if (real && PinnedFile::has_stamp(real.get(), entry.stamp)) {
      return PinnedFile::share(std::move(real), entry,
                               [base, row] { return base->open_source(row->name, row->entry()); });
    }
  }
  return PinnedFile::share(base->open_source(path, entry), entry, {});
}

Version Workspace::stat(const SharedFd& fd) const {
  if (!is_pinned_) return stat(fd->get());
  const PinnedFile* file = PinnedFile::of(fd);
  return file != nullptr ? file->version() : pinned()->as_shown(stat(fd->get()));
}

Xattrs Workspace::xattrs(const PinnedBase& base, std::string_view path) const {
  const Manifest::Row* row = base.manifest().find(path);
  if (row == nullptr) return stat(path) ? real_xattrs(path) : Xattrs();
  PinnedEntry entry = row->entry();
  if (entry.source != ByteSource::git_blob) return std::move(entry.xattrs);
  Xattrs found = unless_denied([&] { return real_xattrs(path); });
  const auto real = found.empty() ? std::nullopt : real_stat_in(parent_of(path), name_of(path));
  return real && stamp_of(*real) == entry.stamp ? found : Xattrs();
}

SharedFd Workspace::directory(std::string_view path) const {
  const auto base = pinned();
  return base ? directory(*base, path) : real_directory(path);
}

std::optional<Version> Workspace::stat_in(std::string_view directory, Name name) const {
  const auto base = pinned();
  return base ? stat_in(*base, directory, name) : real_stat_in(directory, name);
}

std::vector<DirectoryEntry> Workspace::list(std::string_view path) const {
  const auto base = pinned();
  return base ? list(*base, path) : real_list(path);
}

Fd Workspace::open(std::string_view path) const {
  const auto base = pinned();
  return base ? open(*base, path) : real_open(path);
}

Xattrs Workspace::xattrs(std::string_view path) const {
  const auto base = pinned();
  return base ? xattrs(*base, path) : real_xattrs(path);
}

}  // namespace stage::layer
