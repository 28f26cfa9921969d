// Making, hiding and freeing the links of linked_origin.h.

#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "data/area.h"
#include "data/linked_origin.h"
#include "data/origin_notes.h"

namespace stage::layer {
namespace {

std::atomic<uint64_t> largest_copied = kLargestText;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

bool is_link_name(std::string_view name) {
  return name.find('-') != std::string_view::npos && name.find('.') == std::string_view::npos;
}

Identity identity_of(int file) {
  struct statx status {};
  check(statx(file, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status), "examine an open file");
  const uint64_t birth = static_cast<uint64_t>(status.stx_btime.tv_sec) * 1'000'000'000 + status.stx_btime.tv_nsec;
  return {status.stx_ino, (status.stx_mask & STATX_BTIME) != 0 ? birth : 0};
}

bool try_reflink(int file, const std::string& path) {
  if (ioctl(open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL).get(), FICLONE, file) == 0) return true;
  check(unlink(path.c_str()), "remove", path);
  return false;
}

// True if the level that a file belongs to still exists. The name "AREA-N", with any extension, belongs to data/AREA/N.
bool has_level(const std::string& areas, std::string name) {
  name = name.substr(0, name.find('.'));
  std::ranges::replace(name, '-', '/');
  return exists(join(areas, name + ".map"));
}

uint64_t free_file(const std::string& directory, const std::string& name) {
  const std::string path = join(directory, name);
  const Fd file = open_at(AT_FDCWD, path, O_PATH | O_NOFOLLOW);
  const struct stat status = stat_of(file.get());
  const auto remove = [&] { check(unlink(path.c_str()), "remove", path); };
  const auto info = status.st_nlink > 1 ? read_origin_info(path) : std::nullopt;
  info ? change_links(directory, file.get(), info->path, remove) : remove();
  return status.st_nlink > 1 ? 0 : status.st_blocks * S_BLKSIZE;
}

}  // namespace

std::string origins_directory(const std::string& areas) {
  return join(parent_of(areas), "origins");
}

uint64_t largest_copied_origin() {
  return largest_copied;
}

void set_largest_copied_origin(uint64_t bytes) {
  largest_copied = bytes;
}

std::optional<std::string> LinkedOrigin::make(const std::string& origins, const Blob& level, int file, bool may_link) {
  const std::string name =
      fmt::format("{}/{:08x}-{}", origin_directory_name(identity_of(file)), level.area, level.file);
  const std::string link = join(origins, name);
  const std::string directory(parent_of(link));
  const auto path = real_path(proc_path(file));
  if (!path) return std::nullopt;
  make_directories(directory);
  bool is_made = try_reflink(file, link);
  if (!is_made && may_link) {
    change_links(directory, file, *path, [&] {
      is_made = linkat(AT_FDCWD, proc_path(file).c_str(), AT_FDCWD, link.c_str(), AT_SYMLINK_FOLLOW) == 0;
    });
  }
  if (!is_made) return std::nullopt;
  const struct stat status = stat_of(file);
  open_at(AT_FDCWD, link + ".sums", O_WRONLY | O_CREAT | O_EXCL);
  write_origin_info(link,
                    {status.st_ino, static_cast<uint64_t>(status.st_size), status.st_nlink, status.st_mode,
                     Time::from(status.st_mtim), ctime_without_links(directory, Time::from(status.st_ctim)), *path});
  return name;
}

std::vector<std::string> LinkedOrigin::names_in(const std::string& origins, const std::optional<Identity>& inode) {
  std::vector<std::string> names;
  for (const DirectoryEntry& directory :
       inode ? std::vector<DirectoryEntry>{{origin_directory_name(*inode)}} : list_directory(origins)) {
    for (const DirectoryEntry& entry : list_directory(join(origins, directory.name))) {
      if (is_link_name(entry.name)) names.push_back(join(directory.name, entry.name));
    }
  }
  return names;
}

// The user may have written the file a moment ago, so it is synced too.
void LinkedOrigin::save(const std::string& origins, const std::string& name) {
  const std::string link = join(origins, name);
  const std::string directory(parent_of(link));
  for (const std::string& path :
       {link, link + ".info", ctime_note_path(directory), directory, origins, std::string(parent_of(origins))}) {
    const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY);
    if (!file && errno != ENOENT && errno != EACCES) throw_system_error("save", path);
    if (file) check(fsync(file.get()), "save", path);
  }
}

void LinkedOrigin::write_notes_again(const std::string& origins, const std::string& name) noexcept {
  const std::string link = join(origins, name);
  write_again(link + ".info", 0);
  write_again(ctime_note_path(std::string(parent_of(link))), 0);
}

void hide_links(const std::string& origins, Version& version) {
  const std::string directory = join(origins, origin_directory_name(version.identity));
  const std::vector<DirectoryEntry> entries = list_directory(directory);
  if (entries.empty()) return;
  Attributes& attributes = version.attributes;
  const auto ours = std::ranges::count(entries, version.identity.inode, &DirectoryEntry::inode);
  attributes.links -= std::min<uint32_t>(attributes.links, ours);
  attributes.ctime = ctime_without_links(directory, attributes.ctime);
}

uint64_t free_linked_origins(const std::string& areas) {
  const std::string origins = origins_directory(areas);
  uint64_t freed = 0;
  for (const DirectoryEntry& inode : list_directory(origins)) {
    const std::string directory = join(origins, inode.name);
    std::vector<DirectoryEntry> entries = list_directory(directory);
    // Removing a link needs its .info file, which sorts after it.
    std::ranges::sort(entries, {}, &DirectoryEntry::name);
    bool is_used = false;
    for (const DirectoryEntry& entry : entries) {
      if (entry.name.starts_with("ctime") || entry.name.starts_with('.')) continue;
      if (has_level(areas, entry.name)) {
        is_used = true;
      } else {
        freed += free_file(directory, entry.name);
      }
    }
    if (is_used) continue;
    // A server may be making a link in this directory just now. Either it has written a new ctime note, and the
    // directory stays, or it finds the directory gone and copies the file instead.
    const Fd lock = open_at(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY);
    if (!try_lock_file(lock.get(), LockMode::exclusive) || is_ctime_note_needed(directory)) continue;
    unlink(ctime_note_path(directory).c_str());
    if (rmdir(directory.c_str()) != 0 && errno != ENOTEMPTY) throw_system_error("remove", directory);
  }
  return freed;
}

}  // namespace stage::layer
