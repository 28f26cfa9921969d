#include "data/workspace.h"

#include <fmt/core.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "data/linked_origin.h"
#include "data/pinned_base.h"

namespace stage::layer {
namespace {

constexpr size_t kCachedDirectories = 48;
// This many directories at the end of a path are opened one by one, and cached. Those above them are crossed in one
// call.
constexpr size_t kNearLevels = 24;

bool means_absent(int reason) {
  return reason == ENOENT || reason == ENOTDIR || reason == ELOOP || reason == ESTALE;
}

// The kernel's 32-bit form, which FUSE carries.
uint32_t device_number(uint32_t major, uint32_t minor) {
  return static_cast<uint32_t>(makedev(major, minor));
}

Time time_of(const statx_timestamp& time) {
  return {time.tv_sec, time.tv_nsec};
}

std::optional<Version> examine(int directory, std::string_view name, uint32_t own_device) {
  std::array<char, NAME_MAX + 1> terminated;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  if (name.size() > NAME_MAX) return std::nullopt;
  terminated[name.copy(terminated.data(), NAME_MAX)] = '\0';
  struct statx status;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH;
  const auto call = [&] {
    return statx(directory, terminated.data(), flags, STATX_BASIC_STATS | STATX_BTIME, &status);
  };
  if (retry_interrupted(call) != 0) {
    if (!means_absent(errno)) throw_system_error("examine", name);
    return std::nullopt;
  }
  const uint32_t device = device_number(status.stx_dev_major, status.stx_dev_minor);
  const uint64_t birth = static_cast<uint64_t>(status.stx_btime.tv_sec) * 1'000'000'000 + status.stx_btime.tv_nsec;
  return Version{
      {status.stx_ino, (status.stx_mask & STATX_BTIME) != 0 ? birth : 0, device == own_device ? 0 : device},
      {status.stx_size, status.stx_blocks, time_of(status.stx_atime), time_of(status.stx_mtime),
       time_of(status.stx_ctime), status.stx_mode, status.stx_uid, status.stx_gid, status.stx_nlink,
       device_number(status.stx_rdev_major, status.stx_rdev_minor)},
  };
}

std::optional<Version> without_our_links(std::optional<Version> version, const store::Stage& stage) {
  if (version && version->attributes.size > largest_copied_origin() && S_ISREG(version->attributes.mode)) {
    hide_links(join(stage.shared_directory(), "origins"), *version);
  }
  return version;
}

// Runs an xattr call with ever larger buffers until it no longer fails with ERANGE. Returns nothing if there is no
// value that we may read.
template <typename Call>
std::optional<std::string> read_sized(Call call) {
  for (std::string bytes(256, '\0');; bytes.resize(bytes.size() * 16)) {
    const ssize_t size = call(bytes.data(), bytes.size());
    if (size >= 0) return bytes.substr(0, size);
    if (errno == ERANGE && bytes.size() < XATTR_SIZE_MAX) continue;
    if (means_absent(errno) || errno == ENODATA || errno == ENOTSUP || errno == EACCES || errno == EPERM) break;
    throw_system_error("read extended attributes");
  }
  return std::nullopt;
}

template <typename List, typename Get>
Xattrs read_xattrs(List list, Get get) {
  Xattrs xattrs;
  const std::string names = read_sized(list).value_or("");
  for (const char* name = names.c_str(); name < names.c_str() + names.size(); name += std::strlen(name) + 1) {
    auto value = read_sized([&](char* buffer, size_t size) { return get(name, buffer, size); });
    if (value) xattrs.emplace_back(name, std::move(*value));
  }
  std::sort(xattrs.begin(), xattrs.end());
  return xattrs;
}

// Opens a directory by its absolute path. Returns an empty Fd if there is none, or if the path crosses a symlink, which
// would make it another workspace.
Fd open_real_directory(std::string_view absolute) {
  Fd fd = open_at(AT_FDCWD, "/", O_PATH | O_DIRECTORY);
  for (const Name name : components_of(relative_to(absolute, "/"))) {
    fd = try_open_at(fd.get(), std::string(name), O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (!fd && !means_absent(errno) && errno != EACCES) throw_system_error("open", absolute);
    if (!fd) break;
  }
  return fd;
}

// Opens a directory several levels down in one call, following no symlink. On failure it returns an empty Fd and sets
// errno.
Fd open_far_below(int directory, std::string_view path) {
  open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return Fd(static_cast<int>(syscall(SYS_openat2, directory, std::string(path).c_str(), &how, sizeof how)));
}

// The device and inode number. It sends no request if the directory is in a view.
std::pair<uint32_t, uint64_t> place_of(int directory) {
  struct statx status {};
  check(statx(directory, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status), "examine the workspace");
  return {device_number(status.stx_dev_major, status.stx_dev_minor), status.stx_ino};
}

bool is_fuse(int directory) {
  struct statfs status {};
  check(fstatfs(directory, &status), "examine the workspace's file system");
  return status.f_type == FUSE_SUPER_MAGIC;
}

}  // namespace

Workspace::Workspace(const store::Stage& stage, store::Volume volume)
    : stage_(stage), volume_(volume), root_(stage.root(volume).value_or("")), scratch_name_(stage.scratch_name()) {
  Fd fd = try_open_at(AT_FDCWD, root_, O_PATH | O_DIRECTORY);
  if (!fd) {
    const int reason = errno;
    throw Error(fmt::format("cannot use {} as the workspace: {}", printable(root_), errno_text(reason)),
                "put the directory back, or name another with -C DIR", ExitCode::error, reason);
  }
  const dev_t device = stat_of(fd.get()).st_dev;
  device_ = device_number(major(device), minor(device));
  root_fd_ = std::make_shared<const Fd>(std::move(fd));
  if (is_within(stage.home(), root_)) state_path_ = relative_to(stage.home(), root_);
}

SharedFd Workspace::cached(std::string_view path) const {
  if (path.empty()) return root_fd_;
  const auto found = index_.find(path);
  if (found == index_.end()) return nullptr;
  recent_.splice(recent_.begin(), recent_, found->second);
  return found->second->fd;
}

void Workspace::remember(std::string_view path, const SharedFd& fd, uint64_t generation) const {
  const std::lock_guard lock(mutex_);
  if (generation != generation_ || index_.contains(path)) return;
  recent_.push_front({std::string(path), fd});
  index_.emplace(recent_.front().path, recent_.begin());
  if (recent_.size() > kCachedDirectories) {
    index_.erase(recent_.back().path);
    recent_.pop_back();
  }
}

SharedFd Workspace::real_directory(std::string_view path) const {
  std::unique_lock lock(mutex_);
  const uint64_t generation = generation_;
  if (SharedFd fd = cached(path)) return fd;
  std::string_view reached = path == "/" ? std::string_view() : parent_of(path);
  SharedFd fd = cached(reached);
  if (!fd) {
    reached = {};
    for (const Cached& above : recent_) {
      if (above.path.size() > reached.size() && is_within(path, above.path))
        reached = path.substr(0, above.path.size());
    }
    fd = cached(reached);
  }
  lock.unlock();

  std::string_view far = path;
  for (size_t level = 0; level < kNearLevels && far.size() > reached.size(); ++level) far = parent_of(far);
  while (far.size() > reached.size() && !path.starts_with('/')) {
    const size_t most = reached.size() + PATH_MAX - 1;
    const std::string_view next = far.size() <= most ? far : parent_of(far.substr(0, most));
    if (next.size() <= reached.size()) break;
    Fd inner = open_far_below(fd->get(), relative_to(next, reached));
    if (!inner && means_absent(errno)) return nullptr;
    if (!inner) break;  // The loop below opens one level at a time, and reports the error.
    fd = std::make_shared<const Fd>(std::move(inner));
    reached = next;
  }
  while (reached.size() < path.size()) {
    reached = path.substr(0, path.find('/', reached.size() + 1));
    Fd inner = try_open_at(fd->get(), std::string(name_of(reached)), O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (!inner && means_absent(errno)) return nullptr;
    if (!inner) throw_system_error("open", reached);
    fd = std::make_shared<const Fd>(std::move(inner));
    remember(reached, fd, generation);
  }
  return fd;
}

std::shared_ptr<const void> Workspace::forget_directories() const {
  const std::lock_guard lock(mutex_);
  ++generation_;
  index_.clear();
  return recent_.empty() ? nullptr : std::make_shared<std::list<Cached>>(std::exchange(recent_, {}));
}

bool Workspace::follow_root() const {
  Fd fd = open_real_directory(root_);
  if (!fd) return false;
  // The descriptor of the old root keeps its inode number from being used again.
  const auto place = place_of(fd.get());
  if (place == place_of(real_directory("")->get())) return false;
  // The new directory may be our own view, mounted over the workspace.
  if (place.first != device_ && is_fuse(fd.get())) return false;
  {
    const std::lock_guard lock(mutex_);
    root_fd_ = std::make_shared<const Fd>(std::move(fd));
    device_ = place.first;
  }
  forget_directories();
  return true;
}

std::optional<Version> Workspace::stat(std::string_view path) const {
  return stat_in(parent_of(path), name_of(path));
}

std::optional<SpareDirectory> Workspace::spare_of(std::string_view directory) const {
  return find_spare_ ? find_spare_(directory) : std::nullopt;
}

std::optional<Version> Workspace::real_stat_in(std::string_view directory, Name name) const {
  const SharedFd parent = real_directory(directory);
  auto version = parent ? stat(parent->get(), name) : std::nullopt;
  if (version && (version->attributes.links == 1 || !S_ISREG(version->attributes.mode))) return version;
  const auto spare = spare_of(directory);
  if (!spare || (!version && !spare->shows)) return version;
  const Fd spares = try_open_at(AT_FDCWD, spare->path, O_PATH | O_DIRECTORY);
  const auto spare_file = spares ? stat(spares.get(), name) : std::nullopt;
  if (!version) return spare_file;
  const std::lock_guard lock(mutex_);
  if (spare_file && spare_file->identity == version->identity) {
    --version->attributes.links;
    linked_to_spares_.insert(version->identity.inode);
  } else {
    linked_to_spares_.erase(version->identity.inode);
  }
  return version;
}

std::optional<Version> Workspace::stat(int directory, Name name) const {
  return without_our_links(examine(directory, name, device_), stage_);
}

Version Workspace::stat(int fd) const {
  auto version = without_our_links(examine(fd, "", device_), stage_);
  if (!version) throw_system_error("examine an open file");
  if (find_spare_ && version->attributes.links > 1 && S_ISREG(version->attributes.mode)) {
    const std::lock_guard lock(mutex_);
    if (linked_to_spares_.contains(version->identity.inode)) --version->attributes.links;
  }
  return *version;
}

std::vector<DirectoryEntry> Workspace::real_list(std::string_view path) const {
  const SharedFd fd = real_directory(path);
  std::vector<DirectoryEntry> entries;
  try {
    if (fd) entries = list_directory(fd->get());
  } catch (const Error& error) {
    if (!means_absent(error.cause())) throw_system_error("list", join(root_, path), error.cause());
  }
  if (const auto spare = spare_of(path); spare && spare->shows) {
    std::unordered_set<std::string> present;
    for (const DirectoryEntry& entry : entries) present.insert(entry.name);
    for (DirectoryEntry& entry : list_directory(spare->path)) {
      if (!present.contains(entry.name)) entries.push_back(std::move(entry));
    }
  }
  std::erase_if(entries, [&](const DirectoryEntry& entry) { return is_hidden(path, Name(entry.name)); });
  return entries;
}

Fd Workspace::real_open(std::string_view path) const {
  const SharedFd parent = real_directory(parent_of(path));
  Fd fd = parent ? open(parent->get(), name_of(path)) : Fd();
  const auto spare = spare_of(parent_of(path));
  if (!spare) return fd;
  if (fd) stat(path);  // Notes whether the file has a link among the spares, for stat(fd).
  if (fd || !spare->shows) return fd;
  const Fd spares = try_open_at(AT_FDCWD, spare->path, O_PATH | O_DIRECTORY);
  return spares ? open(spares.get(), name_of(path)) : Fd();
}

Fd Workspace::open(int directory, Name name) {
  const std::string terminated(name);
  const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
  Fd fd = try_open_at(directory, terminated, flags | O_NOATIME);
  if (!fd && errno == EPERM) fd = try_open_at(directory, terminated, flags);
  if (!fd && !means_absent(errno) && errno != ENXIO) throw_system_error("open", name);
  return fd;
}

std::string Workspace::read_link(std::string_view path) const {
  const auto base = pinned();
  if (const Manifest::Row* row = base ? base->manifest().find(path) : nullptr) return row->entry().target;
  const SharedFd parent = real_directory(parent_of(path));
  if (!parent) throw_system_error("read the link", path, ENOENT);
  std::array<char, PATH_MAX> target;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::string name(name_of(path));
  const ssize_t size =
      check(readlinkat(parent->get(), name.c_str(), target.data(), target.size()), "read the link", path);
  return {target.data(), static_cast<size_t>(size)};
}

Xattrs Workspace::real_xattrs(std::string_view path) const {
  const SharedFd parent = real_directory(parent_of(path));
  if (!parent) return {};
  const std::string entry = proc_path(parent->get(), path.empty() ? Name(".") : name_of(path));
  return read_xattrs(
      [&](char* buffer, size_t size) { return llistxattr(entry.c_str(), buffer, size); },
      [&](auto name, char* buffer, size_t size) { return lgetxattr(entry.c_str(), name, buffer, size); });
}

Xattrs Workspace::xattrs(int fd) {
  return read_xattrs([&](char* buffer, size_t size) { return flistxattr(fd, buffer, size); },
                     [&](auto name, char* buffer, size_t size) { return fgetxattr(fd, name, buffer, size); });
}

bool Workspace::is_hidden(std::string_view directory, Name name) const {
  return name == scratch_name_ ||
         (state_path_ && name == name_of(*state_path_) && directory == parent_of(*state_path_));
}

bool Workspace::is_mount_point(std::string_view path) const {
  const SharedFd fd = real_directory(path);
  struct statx status {};
  return fd && statx(fd->get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

bool Workspace::holds_state(std::string_view directory) const {
  return state_path_ && is_within(*state_path_, directory);
}

}  // namespace stage::layer
