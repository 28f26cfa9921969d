#include "base/files.h"

#include <dirent.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"

namespace stage {
namespace {

// Nothing if the entry is gone. It uses only cached attributes, so a mount whose server has died cannot block it.
std::optional<struct statx> examine(int directory, const std::string& name) {
  struct statx status {};
  const int flags = AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC;
  if (statx(directory, name.c_str(), flags, STATX_TYPE | STATX_MODE | STATX_BLOCKS, &status) == 0) return status;
  if (errno != ENOENT && errno != ENOTDIR) throw_system_error("examine", name);
  return std::nullopt;
}

bool is_mount_point(const struct statx& status) {
  return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

void remove_entry(int directory, const std::string& name) {
  if (unlinkat(directory, name.c_str(), 0) == 0 || errno == ENOENT) return;
  if (errno != EISDIR) throw_system_error("remove", name);
  const auto status = examine(directory, name);
  if (!status) return;
  if (is_mount_point(*status)) throw_system_error("remove the mount point", name, EBUSY);
  const Fd inner = open_at(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if ((status->stx_mode & S_IRWXU) != S_IRWXU) check(chmod(proc_path(inner.get()).c_str(), S_IRWXU), "unlock", name);
  for (const auto& entry : list_directory(inner.get())) remove_entry(inner.get(), entry.name);
  if (unlinkat(directory, name.c_str(), AT_REMOVEDIR) != 0 && errno != ENOENT) throw_system_error("remove", name);
}

uint64_t usage_of(int directory, const std::string& name) {
  const auto status = examine(directory, name);
  if (!status || is_mount_point(*status)) return 0;
  uint64_t total = status->stx_blocks * S_BLKSIZE;
  if (!S_ISDIR(status->stx_mode)) return total;
  if (const Fd inner = try_open_at(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)) {
    for (const auto& entry : list_directory(inner.get())) total += usage_of(inner.get(), entry.name);
  }
  return total;
}

}  // namespace

std::vector<DirectoryEntry> list_directory(int directory) {
  const Fd reader = open_at(directory, ".", O_RDONLY | O_DIRECTORY);
  std::vector<DirectoryEntry> entries;
  alignas(dirent64) std::array<char, 1 << 15> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (;;) {
    const ssize_t size = getdents64(reader.get(), buffer.data(), buffer.size());
    if (size == 0 || (size < 0 && errno == ENOENT)) return entries;  // ENOENT: removed while we read it.
    check(size, "list a directory");
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") entries.push_back({std::string(name), entry->d_ino, entry->d_type});
    }
  }
}

std::vector<DirectoryEntry> list_directory(const std::string& path) {
  const Fd directory = try_open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY);
  if (directory) return list_directory(directory.get());
  if (errno != ENOENT) throw_system_error("list", path);
  return {};
}

bool exists(const std::string& path) {
  return faccessat(AT_FDCWD, path.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

std::optional<std::string> read_file_if_present(const std::string& path) {
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY);
  if (file) return read_to_end(file.get());
  if (errno != ENOENT && errno != ENOTDIR) throw_system_error("read", path);
  return std::nullopt;
}

std::string read_file_or_empty(const std::string& path) {
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
  return file && S_ISREG(stat_of(file.get()).st_mode) ? read_to_end(file.get()) : "";
}

std::string symlink_target(const std::string& path) {
  std::string target = symlink_target_or_empty(path);
  if (target.empty()) throw_system_error("read", path);
  return target;
}

std::string symlink_target_or_empty(const std::string& path) {
  std::array<char, PATH_MAX> target;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return size > 0 ? std::string(target.data(), size) : std::string();
}

void replace_file(const std::string& path, std::string_view bytes, bool durable) {
  const std::string draft = path + ".new" + std::to_string(gettid());
  try {
    const Fd file = open_at(AT_FDCWD, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
    write_all(file.get(), bytes);
    if (durable) check(fdatasync(file.get()), "save", path);
    check(rename(draft.c_str(), path.c_str()), "replace", path);
  } catch (...) {
    unlink(draft.c_str());  // If this fails too, the first failure is still the one to report.
    throw;
  }
  if (durable) sync_directory(std::string(parent_of(path)));
}

void sync_directory(const std::string& path) {
  check(fsync(open_at(AT_FDCWD, path.empty() ? "." : path, O_RDONLY | O_DIRECTORY).get()), "save", path);
}

void make_directories(const std::string& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return;
  const std::string parent(parent_of(path));
  if (errno != ENOENT || parent.empty()) throw_system_error("create", path);
  make_directories(parent);
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) throw_system_error("create", path);
}

void remove_tree(const std::string& path) {
  remove_entry(AT_FDCWD, path);
}

uint64_t disk_usage(const std::string& path) {
  return usage_of(AT_FDCWD, path);
}

std::optional<std::string> real_path(const std::string& path) {
  const std::unique_ptr<char, decltype(&free)> resolved(realpath(path.c_str(), nullptr), &free);
  if (!resolved) return std::nullopt;
  return resolved.get();
}

std::string resolve_what_exists(const std::string& path) {
  if (auto resolved = real_path(path.empty() ? "." : path)) return *resolved;
  if (path.empty()) throw_system_error("find the current directory");
  return normalize(join(resolve_what_exists(std::string(parent_of(path))), name_of(path)));
}

}  // namespace stage
