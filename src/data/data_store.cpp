#include "data/data_store.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "data/large_file.h"
#include "data/linked_origin.h"
#include "data/renamed_origins.h"
#include "state/unless_denied.h"

namespace stage::layer {
namespace {

constexpr size_t kCachedPacks = 32;

SharedFd open_data(const std::string& path) {
  Fd fd = try_open_at(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW);
  if (!fd && errno == ENOENT) throw_damaged_data(path, "missing");
  if (!fd) throw_system_error("open", path);
  return std::make_shared<const Fd>(std::move(fd));
}

Fd open_lease_file(const std::string& directory) {
  return try_open_at(AT_FDCWD, directory + "/lease", O_RDONLY | O_CREAT);
}

std::string sum_of(const Content& content) {
  const Digest digest = content.fingerprint();
  return fmt::format("{:016x}{:016x}\n", digest.high, digest.low);
}

Version with_size(Version version, uint64_t size) {
  version.attributes.size = size;
  return version;
}

std::optional<Version> stat_if_allowed(const Workspace& workspace, const std::string& path) {
  return unless_denied([&] { return workspace.stat(path); });
}

bool is_untouched_origin(const std::string& areas, const Blob& level) {
  try {
    const auto name = origin_of(areas, level);
    return !name || LinkedOrigin(origins_directory(areas), *name).looks_untouched();
  } catch (const Error& error) {
    if (error.cause() != EIO && error.cause() != EACCES) throw;
    return false;
  }
}

// The bytes of a packed blob. It has a single checksum, so each read fetches and checks all of it. It is small.
class PackedBytes final : public CheckedBytes {
 public:
  PackedBytes(SharedFd pack, const Blob& blob) : pack_(std::move(pack)), blob_(blob) {}

  size_t read(std::span<char> buffer, uint64_t at) const override {
    if (at >= blob_.size) return 0;
    const size_t count = std::min<uint64_t>(buffer.size(), blob_.size - at);
    std::string whole(count == blob_.size ? 0 : blob_.size, '\0');
    const std::span<char> bytes = whole.empty() ? buffer.first(count) : whole;
    if (read_at(pack_->get(), bytes, blob_.offset) != bytes.size() ||
        hash64({bytes.data(), bytes.size()}) != blob_.checksum) {
      throw_damaged_data(real_path(proc_path(pack_->get())).value_or("that holds small files"), "damaged");
    }
    if (!whole.empty()) std::memcpy(buffer.data(), &whole[at], count);
    return count;
  }

 private:
  SharedFd pack_;
  Blob blob_;
};

Content packed_content(const SharedFd& pack, const Blob& blob) {
  if (!blob.is_checked) return {pack, blob.offset, blob.size};
  return {.size = blob.size, .checked = std::make_shared<PackedBytes>(pack, blob)};
}

}  // namespace

DataStore::DataStore(const store::Stage& stage) : directory_(stage.shared_directory()) {}

DataStore DataStore::of_journal(const std::string& journal) {
  return DataStore(std::string(parent_of(parent_of(parent_of(journal)))));
}

Fd DataStore::lease() const {
  Fd fd = open_lease_file(directory_);
  if (!fd && errno == ENOENT) return fd;  // No stage, so no data.
  if (!fd) throw_system_error("open the lease in", directory_);
  lock_file(fd.get(), LockMode::shared);
  return fd;
}

Fd DataStore::try_exclusive_lease() const {
  Fd fd = open_lease_file(directory_);
  if (!fd) throw_system_error("open the lease in", directory_);
  return try_lock_file(fd.get(), LockMode::exclusive) ? std::move(fd) : Fd();
}

std::string DataStore::area_path(uint32_t area) const {
  return fmt::format("{}/data/{:08x}", directory_, area);
}

std::string DataStore::path_of(const Blob& blob) const {
  return data_path(areas_directory(), blob);
}

std::vector<std::string> DataStore::paths_of(const Blob& blob) const {
  if (!blob.has_map()) return {path_of(blob)};
  return {path_of(blob), map_path(areas_directory(), blob)};
}

std::string DataStore::kept_path(const Identity& identity) const {
  return fmt::format("{}/kept/{:x}-{:x}-{:x}", directory_, identity.device, identity.inode, identity.birth);
}

Content DataStore::open(const Blob& blob) const {
  if (blob.has_map()) return {.size = blob.size, .checked = std::make_shared<LargeFile>(areas_directory(), blob)};
  if (blob.is_file()) {
    SharedFd file = open_data(path_of(blob));
    if (static_cast<uint64_t>(stat_of(file->get()).st_size) < blob.size) throw_damaged_data(path_of(blob), "cut short");
    return {std::move(file), 0, blob.size};
  }
  if (blob.size == 0) return {};

  const std::lock_guard lock(mutex_);
  if (packs_.size() >= kCachedPacks && !packs_.contains(blob.area)) packs_.erase(packs_.begin());
  Pack& pack = packs_[blob.area];
  if (!pack.fd) pack.fd = open_data(path_of(blob));
  if (blob.offset + blob.size > pack.size) pack.size = stat_of(pack.fd->get()).st_size;
  if (blob.offset + blob.size > pack.size) throw_damaged_data(path_of(blob), "cut short");
  return packed_content(pack.fd, blob);
}

std::optional<Content> DataStore::open_if_cached(const Blob& blob) const {
  if (blob.is_file()) return std::nullopt;
  if (blob.size == 0) return Content{};
  const std::lock_guard lock(mutex_);
  const auto pack = packs_.find(blob.area);
  if (pack == packs_.end() || blob.offset + blob.size > pack->second.size) return std::nullopt;
  return packed_content(pack->second.fd, blob);
}

// A writer ends each change by adding a row to the map. So if the data file is newer than its map, something else has
// touched it.
bool DataStore::looks_untouched(const Blob& blob) const {
  if (!blob.has_map()) return true;
  std::vector<Blob> levels = blobs_under(areas_directory(), blob);
  if (!levels.empty() && !is_untouched_origin(areas_directory(), levels.back())) return false;
  levels.push_back(blob);
  return std::ranges::all_of(levels, [&](const Blob& level) {
    struct stat data {};
    struct stat map {};
    return lstat(path_of(level).c_str(), &data) == 0 && lstat(map_path(areas_directory(), level).c_str(), &map) == 0 &&
           Time::from(data.st_mtim) <= Time::from(map.st_mtim);
  });
}

void DataStore::sync_everything() const {
  check(syncfs(open_at(AT_FDCWD, directory_, O_RDONLY | O_DIRECTORY).get()), "save the stage's data");
}

std::optional<DataStore::Borrowed> DataStore::open(const Origin& origin, const Workspace& workspace) const {
  std::optional<Borrowed> found;
  if (SharedFd fd = workspace.open_shared(origin.path)) {
    const Version version = workspace.stat(fd);
    if (S_ISREG(version.attributes.mode)) found = {{std::move(fd), 0, version.attributes.size}, version};
    if (found && version.identity == origin.version.identity) return found;
  }
  auto copy = open_kept(origin.version.identity);
  const auto renamed = copy ? std::nullopt : renamed_path(origin.version.identity, workspace);
  if (SharedFd fd = renamed ? workspace.open_shared(*renamed) : nullptr) {
    const Version version = workspace.stat(fd);
    if (version.identity == origin.version.identity) return {{{std::move(fd), 0, version.attributes.size}, version}};
  }
  if (!copy && !found) copy = open_copy(standby_path(origin.version.identity));
  if (!copy) return found;
  return Borrowed{*copy, with_size(origin.version, copy->size)};
}

std::optional<std::string> DataStore::renamed_path(const Identity& identity, const Workspace& workspace) const {
  struct stat status {};
  if (lstat(join(kept_directory(), RenamedOrigins::kName).c_str(), &status) != 0) return std::nullopt;
  const std::pair<uint64_t, Time> stamp(status.st_ino, Time::from(status.st_ctim));
  std::unique_lock lock(mutex_);
  if (!renamed_ || renamed_stamp_ != stamp) renamed_ = std::make_shared<const RenamedOrigins>(kept_directory());
  renamed_stamp_ = stamp;
  const std::shared_ptr<const RenamedOrigins> table = renamed_;
  lock.unlock();
  const std::set<std::string>* paths = table->paths_of(identity);
  for (const std::string& path : paths != nullptr ? *paths : std::set<std::string>()) {
    const auto live = stat_if_allowed(workspace, path);
    if (live && live->identity == identity) return path;
  }
  return std::nullopt;
}

void DataStore::check_kept(const Identity& identity) const {
  open_kept(identity);
  open_copy(standby_path(identity));
}

std::optional<Content> DataStore::open_kept(const Identity& identity) const {
  const std::string path = kept_path(identity);
  auto copy = open_copy(path);
  if (!copy && exists(sums_path(path))) throw_damaged_data(path, "missing");
  return copy;
}

std::optional<Content> DataStore::open_copy(const std::string& path) const {
  Fd kept = try_open_at(AT_FDCWD, path, O_RDONLY);
  if (!kept && errno != ENOENT) throw_system_error("open", path);
  if (!kept) return std::nullopt;
  const auto size = static_cast<uint64_t>(stat_of(kept.get()).st_size);
  Content copy{std::make_shared<const Fd>(std::move(kept)), 0, size};
  check_sum(path, copy);
  return copy;
}

void DataStore::add_sum(const std::string& kept_path, const Content& copy) {
  write_all(open_at(AT_FDCWD, sums_path(kept_path), O_WRONLY | O_CREAT | O_APPEND).get(), sum_of(copy));
}

void DataStore::check_sum(const std::string& path, const Content& copy) const {
  constexpr uint64_t kWorthRemembering = 1 << 20;
  const Time changed = Time::from(stat_of(copy.fd->get()).st_ctim);
  std::unique_lock lock(mutex_);
  if (const auto known = sound_copies_.find(path); known != sound_copies_.end() && known->second == changed) return;
  lock.unlock();
  const std::string sums = read_file_if_present(sums_path(path)).value_or("");
  if (!sums.empty() && sums.find(sum_of(copy)) == std::string::npos) throw_damaged_data(path, "damaged");
  lock.lock();
  if (copy.size >= kWorthRemembering) sound_copies_[path] = changed;
}

std::optional<Version> DataStore::stat(const Origin& origin, const Workspace& workspace) const {
  if (auto found = stat_without_standby(origin, workspace)) return found;
  struct stat standby {};
  if (::stat(standby_path(origin.version.identity).c_str(), &standby) != 0) return std::nullopt;
  return with_size(origin.version, standby.st_size);
}

std::optional<Version> DataStore::stat_without_standby(const Origin& origin, const Workspace& workspace) const {
  std::optional<Version> live = stat_if_allowed(workspace, origin.path);
  if (live && !same_type(live->attributes, origin.version.attributes)) live.reset();
  if (live && (S_ISDIR(live->attributes.mode) || live->identity == origin.version.identity)) return live;
  const bool is_file = S_ISREG(origin.version.attributes.mode);
  struct stat kept {};
  if (::stat(kept_path(origin.version.identity).c_str(), &kept) == 0) {
    return is_file ? with_size(origin.version, kept.st_size) : origin.version;
  }
  if (!is_file) return std::nullopt;
  const auto renamed = renamed_path(origin.version.identity, workspace);
  return renamed ? workspace.stat(*renamed) : live;
}

Xattrs DataStore::xattrs(const Origin& origin, const Workspace& workspace) const {
  const auto live = workspace.stat(origin.path);
  const bool is_directory = live && S_ISDIR(live->attributes.mode) && S_ISDIR(origin.version.attributes.mode);
  if (!is_directory && (!live || live->identity != origin.version.identity)) {
    if (const Fd kept = try_open_at(AT_FDCWD, kept_path(origin.version.identity), O_RDONLY)) {
      return Workspace::xattrs(kept.get());
    }
    if (const auto renamed = renamed_path(origin.version.identity, workspace)) return workspace.xattrs(*renamed);
    if (live && !same_type(live->attributes, origin.version.attributes)) return {};
  }
  return workspace.xattrs(origin.path);
}

}  // namespace stage::layer
