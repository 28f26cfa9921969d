#include "data/pinned_base.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/content.h"

namespace stage::layer {
namespace {

using store::Volume;

// No real device has this number. An ignored file gets it if it has reused the inode number of a file in the manifest,
// so that the view keeps the two apart.
constexpr uint32_t kOtherDevice = UINT32_MAX;

std::string part_of_base(const store::Stage& stage, uint32_t id, Volume volume, std::string_view part) {
  return fmt::format("{}/{}{}", base_directory(stage, id), volume == Volume::git ? "git." : "", part);
}

// Locks a base against gc. Returns an empty Fd if the base is missing, which is reported when it is read.
Fd lock_base(const store::Stage& stage, uint32_t id) {
  Fd directory = try_open_at(AT_FDCWD, base_directory(stage, id), O_RDONLY | O_DIRECTORY);
  if (!directory && errno != ENOENT) throw_system_error("open", base_directory(stage, id));
  if (directory) lock_file(directory.get(), LockMode::shared);
  return directory;
}

std::vector<Fd> only(Fd fd) {
  std::vector<Fd> list;
  list.push_back(std::move(fd));
  return list;
}

}  // namespace

std::string bases_directory(const store::Stage& stage) {
  return join(stage.shared_directory(), "bases");
}

std::string base_directory(const store::Stage& stage, uint32_t id) {
  return fmt::format("{}/{:08x}", bases_directory(stage), id);
}

std::string manifest_path(const store::Stage& stage, uint32_t id, Volume volume) {
  return part_of_base(stage, id, volume, "manifest");
}

std::string stored_files_directory(const store::Stage& stage, uint32_t id, Volume volume) {
  return part_of_base(stage, id, volume, "files");
}

std::string reading_repository(const store::Stage& stage, uint32_t id, bool uses_sha256) {
  return join(base_directory(stage, id), uses_sha256 ? "sha256" : "sha1");
}

PinnedBase::PinnedBase(const store::Stage& stage, Volume volume, uint32_t id)
    : stage_(stage),
      volume_(volume),
      id_(id),
      locks_(only(lock_base(stage, id))),
      manifest_(manifest_path(stage, id, volume)),
      quiet_(std::make_shared<const Fd>(open_at(AT_FDCWD, base_directory(stage, id), O_PATH | O_DIRECTORY))) {
  for (const uint32_t holder : info().holders) {
    if (holder != id) locks_.push_back(lock_base(stage, holder));
  }
  if (volume != Volume::workspace) return;
  for (const IgnoreRules& rules : info().rules) ignored_.add(rules);
  for (const PinnedRepository& repository : info().repositories) {
    const std::string files =
        stored_files_directory(stage, info().git_holder, repository.is_in_git_volume ? Volume::git : volume);
    blobs_.emplace_back(reading_repository(stage, info().git_holder, repository.uses_sha256),
                        join(files, join(repository.directory, "objects")));
  }
}

bool PinnedBase::shows_live(std::string_view path, bool is_directory) const {
  if (std::ranges::any_of(info().held, [&](const std::string& held) { return is_within(path, held); })) return false;
  // What decides is the first name of the path that lies outside the manifest's directories.
  std::string_view top = path;
  while (manifest_.rows_in(parent_of(top)) == nullptr) top = parent_of(top);
  if (manifest_.find(top) != nullptr) return false;
  return top == path ? ignored_.ignores(path, is_directory) : ignored_.ignores_all_in(top);
}

Version PinnedBase::as_shown(Version live) const {
  if (live.identity.device == 0 && manifest_.uses_inode(live.identity.inode)) live.identity.device = kOtherDevice;
  // A file that changed after the pin was built from other sources than the view's. It gets an old mtime, so that
  // `make` does not take it to be up to date.
  Attributes& attributes = live.attributes;
  if (!S_ISDIR(attributes.mode) && attributes.ctime > info().pinned_at)
    attributes.mtime = {info().old_time.seconds(), attributes.mtime.nanoseconds()};
  return live;
}

std::optional<std::string> PinnedBase::place_in_git(std::string_view path) const {
  const auto holds_it = [&](const PinnedRepository& repository) {
    return !repository.is_in_git_volume && is_within(path, repository.directory);
  };
  if (volume_ != Volume::git && std::ranges::none_of(info().repositories, holds_it)) return std::nullopt;
  const std::string files = stored_files_directory(stage_, info().git_holder, volume_);
  return path.empty() ? files : join(files, path);
}

std::string PinnedBase::stored_path(std::string_view path, const PinnedEntry& entry) const {
  return join(stored_files_directory(stage_, entry.holder, volume_), path);
}

bool PinnedBase::is_sound(const std::string& place, int file, const PinnedEntry& entry) const {
  constexpr uint64_t kWorthRemembering = 1 << 20;
  const struct stat status = stat_of(file);
  const uint64_t size = entry.version.attributes.size;
  if (static_cast<uint64_t>(status.st_size) != size) return false;
  if (!entry.fingerprint) return true;
  const Time changed = Time::from(status.st_ctim);
  std::unique_lock lock(mutex_);
  if (const auto known = sound_files_.find(place); known != sound_files_.end() && known->second == changed) return true;
  lock.unlock();
  const auto copy = std::make_shared<const Fd>(check(fcntl(file, F_DUPFD_CLOEXEC, 0), "open", place));
  if (Content{copy, 0, size}.fingerprint() != entry.fingerprint) return false;
  lock.lock();
  if (size >= kWorthRemembering) sound_files_[place] = changed;
  return true;
}

Fd PinnedBase::open_source(std::string_view path, const PinnedEntry& entry) const {
  const uint64_t size = entry.version.attributes.size;
  // The file was unreadable when the base was pinned.
  if (entry.source == ByteSource::none) throw_system_error("open", path, EACCES);
  if (entry.source == ByteSource::stored) {
    Fd file = try_open_at(AT_FDCWD, stored_path(path, entry), O_RDONLY | O_NOFOLLOW);
    if (!file && errno != ENOENT) throw_system_error("open", stored_path(path, entry));
    if (file && is_sound(stored_path(path, entry), file.get(), entry)) return file;
  } else {
    Fd file = size > kLargestText ? try_open_at(AT_FDCWD, base_directory(stage_, id_), O_TMPFILE | O_RDWR) : Fd();
    if (!file) file = memory_file();
    if (blobs_.at(entry.holder).copy(entry.object, size, file.get())) return file;
  }
  throw Error(fmt::format("the stage's pinned base has lost the bytes of {}, or they are damaged", printable(path)),
              "move the stage to a new base: stage sync", ExitCode::error, EIO);
}

bool is_same_content(const PinnedEntry& one, const PinnedEntry& other) {
  const Attributes& first = one.version.attributes;
  const Attributes& second = other.version.attributes;
  if (first.mode != second.mode) return false;
  if (!one.is_file()) return one.target == other.target && first.rdev == second.rdev;
  if (first.size != second.size) return false;
  if (one.stamp != 0 && one.stamp == other.stamp) return true;
  return one.source == other.source &&
         (one.source == ByteSource::git_blob ? one.object == other.object : one.holder == other.holder);
}

}  // namespace stage::layer
