#include "data/data_store.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/pinned_file.h"

namespace stage::layer {
namespace {

constexpr size_t kCachedPacks = 32;

[[noreturn]] void throw_damaged(const std::string& path, std::string_view how) {
  throw Error(fmt::format("the stage's data file {} is {}", printable(path), how),
              "discard the change that needs it; the others are not affected", ExitCode::error, EIO);
}

SharedFd open_data(const std::string& path) {
  Fd fd = try_open_at(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW);
  if (!fd && errno == ENOENT) throw_damaged(path, "missing");
  if (!fd) throw_system_error("open", path);
  return std::make_shared<const Fd>(std::move(fd));
}

Fd open_lease_file(const std::string& directory) {
  return try_open_at(AT_FDCWD, directory + "/lease", O_RDONLY | O_CREAT);
}

template <typename Work>
auto read_through(const SharedFd& fd, Work work) {
  PinnedFile* pinned = PinnedFile::of(fd);
  return pinned != nullptr ? pinned->checked(work) : work();
}

}  // namespace

size_t Content::read(std::span<char> buffer, uint64_t at) const {
  if (at >= size) return 0;
  buffer = buffer.first(std::min<uint64_t>(buffer.size(), size - at));
  return read_through(fd, [&] { return read_at(fd->get(), buffer, offset + at); });
}

std::string Content::read_all() const {
  std::string bytes(size, '\0');
  bytes.resize(read(bytes, 0));
  return bytes;
}

Digest Content::digest() const {
  return size == 0 ? digest_of("") : read_through(fd, [&] { return digest_of(fd->get(), offset, size); });
}

uint64_t Content::copy_to(int file) const {
  if (size == 0) return 0;
  bool is_used = false;
  return read_through(fd, [&] {
    if (std::exchange(is_used, true)) check(ftruncate(file, 0), "empty a copy");
    return copy_bytes(fd->get(), offset, size, file);
  });
}

DataStore::DataStore(const store::Stage& stage) : directory_(stage.shared_directory()) {}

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
  return fmt::format("{}/{}", area_path(blob.area), blob.file);
}

std::string DataStore::kept_path(const Identity& identity) const {
  return fmt::format("{}/kept/{:x}-{:x}-{:x}", directory_, identity.device, identity.inode, identity.birth);
}

Content DataStore::open(const Blob& blob) const {
  if (blob.is_file()) return {open_data(path_of(blob)), 0, blob.size};
  if (blob.size == 0) return {};

  const std::lock_guard lock(mutex_);
  if (packs_.size() >= kCachedPacks && !packs_.contains(blob.area)) packs_.erase(packs_.begin());
  Pack& pack = packs_[blob.area];
  if (!pack.fd) pack.fd = open_data(path_of(blob));
  if (blob.offset + blob.size > pack.size) pack.size = stat_of(pack.fd->get()).st_size;
  if (blob.offset + blob.size > pack.size) throw_damaged(path_of(blob), "cut short");
  return {pack.fd, blob.offset, blob.size};
}

std::optional<DataStore::Borrowed> DataStore::open(const Origin& origin, const Workspace& workspace) const {
  std::optional<Borrowed> found;
  if (SharedFd fd = workspace.open_shared(origin.path)) {
    const Version version = workspace.stat(fd);
    if (S_ISREG(version.attributes.mode)) found = {{std::move(fd), 0, version.attributes.size}, version};
    if (found && version.identity == origin.version.identity) return found;
  }
  const std::string path = kept_path(origin.version.identity);
  Fd kept = try_open_at(AT_FDCWD, path, O_RDONLY);
  if (!kept && errno != ENOENT) throw_system_error("open", path);
  if (!kept) return found;
  Version version = origin.version;
  version.attributes.size = stat_of(kept.get()).st_size;
  return Borrowed{{std::make_shared<const Fd>(std::move(kept)), 0, version.attributes.size}, version};
}

std::optional<Version> DataStore::stat(const Origin& origin, const Workspace& workspace) const {
  std::optional<Version> live;
  try {
    live = workspace.stat(origin.path);
  } catch (const Error& error) {
    if (error.cause() != EACCES) throw;
  }
  if (live && (live->attributes.mode & S_IFMT) != (origin.version.attributes.mode & S_IFMT)) live.reset();
  if (live && (S_ISDIR(live->attributes.mode) || live->identity == origin.version.identity)) return live;
  const bool is_file = S_ISREG(origin.version.attributes.mode);
  struct stat kept {};
  if (::stat(kept_path(origin.version.identity).c_str(), &kept) != 0) return is_file ? live : std::nullopt;
  Version version = origin.version;
  if (is_file) version.attributes.size = kept.st_size;
  return version;
}

Xattrs DataStore::xattrs(const Origin& origin, const Workspace& workspace) const {
  const auto live = workspace.stat(origin.path);
  const bool is_directory = live && S_ISDIR(live->attributes.mode) && S_ISDIR(origin.version.attributes.mode);
  if (!is_directory && (!live || live->identity != origin.version.identity)) {
    if (const Fd kept = try_open_at(AT_FDCWD, kept_path(origin.version.identity), O_RDONLY)) {
      return Workspace::xattrs(kept.get());
    }
    if (live && (live->attributes.mode & S_IFMT) != (origin.version.attributes.mode & S_IFMT)) return {};
  }
  return workspace.xattrs(origin.path);
}

void Area::open_directory(const std::lock_guard<std::mutex>& /*lock*/) {
  while (!directory_) {
    const auto id = static_cast<uint32_t>(random64() | 1);
    const std::string path = store_.area_path(id);
    make_directories(store_.areas_directory());
    if (mkdir(path.c_str(), S_IRWXU) != 0) {
      if (errno != EEXIST) throw_system_error("create", path);
      continue;
    }
    // Until it is locked, gc may take the empty directory away.
    Fd directory = try_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    if (!directory && errno != ENOENT) throw_system_error("open", path);
    if (!directory || !try_lock_file(directory.get(), LockMode::exclusive)) continue;
    if (stat_of(directory.get()).st_nlink == 0) continue;
    id_ = id;
    directory_ = std::move(directory);
  }
}

Blob Area::pack(std::string_view bytes, uint32_t epoch) {
  if (bytes.empty()) return {.epoch = epoch};
  const std::lock_guard lock(mutex_);
  if (!pack_) {
    open_directory(lock);
    pack_ = open_at(directory_.get(), "0", O_RDWR | O_CREAT | O_EXCL);
    names_dirty_ = true;
  }
  const Blob blob{id_, 0, pack_size_, bytes.size(), epoch};
  append(lock, bytes);
  return blob;
}

bool Area::extend(Blob& blob, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  if (!blob.is_packed() || blob.area != id_ || blob.offset + blob.size != pack_size_) return false;
  append(lock, bytes);
  blob.size += bytes.size();
  return true;
}

void Area::append(const std::lock_guard<std::mutex>& /*lock*/, std::string_view bytes) {
  write_at(pack_.get(), bytes, pack_size_);
  pack_size_ += bytes.size();
  pack_dirty_ = true;
}

std::pair<Blob, SharedFd> Area::create_file(uint32_t epoch) {
  Blob blob{.epoch = epoch};
  {
    const std::lock_guard lock(mutex_);
    open_directory(lock);
    blob.area = id_;
    blob.file = ++last_file_;
  }
  auto fd = std::make_shared<const Fd>(open_at(directory_.get(), std::to_string(blob.file), O_RDWR | O_CREAT | O_EXCL));
  const std::lock_guard lock(mutex_);
  names_dirty_ = true;
  return {blob, std::move(fd)};
}

bool Area::is_young(const Blob& blob) {
  const std::lock_guard lock(mutex_);
  return blob.area == id_ && (blob.is_file() ? blob.file > last_old_file_ : blob.offset >= old_pack_size_);
}

bool Area::has_young() {
  const std::lock_guard lock(mutex_);
  return old_pack_size_ != pack_size_ || last_old_file_ != last_file_;
}

void Area::grow_old() {
  const std::lock_guard lock(mutex_);
  old_pack_size_ = pack_size_;
  last_old_file_ = last_file_;
}

void Area::sync() {
  const std::lock_guard one_at_a_time(sync_mutex_);
  grow_old();
  std::unique_lock lock(mutex_);
  const bool pack = std::exchange(pack_dirty_, false);
  const bool names = std::exchange(names_dirty_, false);
  lock.unlock();
  try {
    if (pack) check(fdatasync(pack_.get()), "save the stage's data");
    if (names) check(fsync(directory_.get()), "save the stage's data");
    if (names && !rooted_) {
      sync_directory(store_.areas_directory());
      sync_directory(std::string(parent_of(store_.areas_directory())));
      rooted_ = true;
    }
  } catch (...) {
    lock.lock();
    pack_dirty_ |= pack;
    names_dirty_ |= names;
    throw;
  }
}

}  // namespace stage::layer
