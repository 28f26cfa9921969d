#include "data/area.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "data/large_file.h"
#include "data/origin_guard.h"
#include "data/pinned_file.h"

namespace stage::layer {
namespace {

constexpr size_t kSyncedOneByOne = 32;
constexpr size_t kRemembered = 16;

}  // namespace

void write_again(const std::string& path, uint64_t start) noexcept {
  try {
    const auto file = std::make_shared<const Fd>(try_open_at(AT_FDCWD, path, O_RDWR | O_NOFOLLOW));
    if (!*file && errno == ENOENT) return;
    check(file->get(), "open", path);
    const auto size = static_cast<uint64_t>(stat_of(file->get()).st_size);
    Content{file, start, size - std::min(size, start)}.for_each_piece(
        [&](std::string_view bytes, uint64_t at) { write_at(file->get(), bytes, start + at); });
  } catch (const std::exception& error) {
    log::warn(error.what());
  }
}

Area::Area(const DataStore& store)
    : store_(store), guard_(std::make_unique<OriginGuard>(origins_directory(store.areas_directory()))) {}

Area::~Area() = default;

void Area::close() {
  guard_->close();
  directory_.reset();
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
  if (bytes.size() > kSmallFile) return create_file(epoch, [&](LargeFile& file) { file.write(bytes, 0); })->blob();
  const std::lock_guard lock(mutex_);
  if (!pack_) {
    open_directory(lock);
    pack_ = open_at(directory_.get(), "0", O_RDWR | O_CREAT | O_EXCL);
    unsynced_.names = true;
  }
  const uint64_t offset = pack_size_;
  append(lock, bytes);
  last_packed_.reset();
  last_packed_.add(bytes);
  return {id_, 0, offset, bytes.size(), epoch, true, last_packed_.checksum()};
}

Blob Area::store(const Content& content) {
  if (content.size <= kSmallFile) return pack(content.read_all());
  return create_file(0, [&](LargeFile& file) { file.take_over(content, content.size, false, [](uint64_t) {}); })
      ->blob();
}

bool Area::extend(Blob& blob, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  if (!blob.is_packed() || blob.area != id_ || blob.offset + blob.size != pack_size_) return false;
  append(lock, bytes);
  last_packed_.add(bytes);
  blob.size += bytes.size();
  blob.checksum = last_packed_.checksum();
  return true;
}

void Area::append(const std::lock_guard<std::mutex>& /*lock*/, std::string_view bytes) {
  write_at(pack_.get(), bytes, pack_size_);
  unsynced_.pack = unsynced_.pack.value_or(pack_size_);
  pack_size_ += bytes.size();
}

std::shared_ptr<LargeFile> Area::create_file(uint32_t epoch, const std::function<void(LargeFile&)>& fill) {
  Blob blob{.epoch = epoch, .is_checked = true};
  {
    const std::lock_guard lock(mutex_);
    open_directory(lock);
    blob.area = id_;
    blob.file = ++last_file_;
  }
  try {
    const auto create = [&](const std::string& path) {
      return open_at(directory_.get(), std::string(name_of(path)), O_RDWR | O_CREAT | O_EXCL);
    };
    const std::vector<std::string> paths = store_.paths_of(blob);
    Fd data = create(paths.front());
    auto file = std::make_shared<LargeFile>(store_.areas_directory(), blob, std::move(data), create(paths.back()));
    fill(*file);
    const std::lock_guard lock(mutex_);
    unsynced_.names = true;
    unsynced_.files.emplace(blob.area, blob.file);
    return file;
  } catch (...) {
    // If this fails, gc removes the file later.
    for (const std::string& path : store_.paths_of(blob)) unlink(path.c_str());
    throw;
  }
}

std::shared_ptr<LargeFile> Area::link_origin(const Content& content) {
  if (content.checked || content.size <= largest_copied_origin() || PinnedFile::of(content.fd) != nullptr)
    return nullptr;
  // A file that is mostly holes is cheap to copy, so it is not linked.
  if (static_cast<uint64_t>(stat_of(content.fd->get()).st_blocks) * S_BLKSIZE <= largest_copied_origin())
    return nullptr;
  try {
    return create_file(0, [&](LargeFile& file) {
      const auto name = guard_->link(file.blob(), content.fd->get());
      if (!name || static_cast<uint64_t>(stat_of(content.fd->get()).st_size) != content.size) throw Errno(EXDEV);
      file.stand_for(*name, content);
      const std::lock_guard lock(mutex_);
      unsynced_.origins.insert(*name);
    });
  } catch (const Errno&) {
    return nullptr;
  } catch (const Error& error) {
    if (error.cause() != ENOENT) throw;  // ENOENT: gc has just removed the empty directory for the link.
    return nullptr;
  }
}

void Area::guard_origins() {
  guard_->adopt_all();
}

void Area::remember(std::shared_ptr<LargeFile> file) {
  file->release_descriptors();
  const std::lock_guard lock(mutex_);
  if (remembered_.size() == kRemembered) remembered_.pop_back();
  remembered_.push_front(std::move(file));
}

std::shared_ptr<LargeFile> Area::recall(const Blob& blob) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(remembered_, blob, &LargeFile::blob);
  if (found == remembered_.end()) return nullptr;
  std::shared_ptr<LargeFile> file = std::move(*found);
  remembered_.erase(found);
  return file;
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

void Area::note_unsynced(const Blob& file) {
  const std::lock_guard lock(mutex_);
  unsynced_.files.emplace(file.area, file.file);
}

void Area::note_unsynced_levels(const Blob& blob) {
  note_unsynced(blob);
  const std::vector<Blob> levels = blobs_under(store_.areas_directory(), blob);
  auto origin = levels.empty() ? std::nullopt : origin_of(store_.areas_directory(), levels.back());
  if (!origin) return;  // Each other level is named by a frame of its own, and was noted for that.
  note_unsynced(levels.back());
  const std::lock_guard lock(mutex_);
  unsynced_.origins.insert(std::move(*origin));
}

void Area::forget_unsynced(const Blob& file) {
  const std::lock_guard lock(mutex_);
  unsynced_.files.erase({file.area, file.file});
}

void Area::note_all_unsynced() {
  const std::lock_guard lock(mutex_);
  unsynced_.all = true;
}

void Area::sync() {
  const std::lock_guard one_at_a_time(sync_mutex_);
  if (failure_) std::rethrow_exception(failure_);
  std::unique_lock lock(mutex_);
  Unsynced unsynced = std::exchange(unsynced_, {});
  const Blob pack{id_};
  lock.unlock();
  try {
    save(unsynced);
  } catch (const Error& error) {
    if (error.cause() == EMFILE || error.cause() == ENFILE) {  // No write has failed, so a later sync can try again.
      lock.lock();
      unsynced.files.merge(unsynced_.files);
      unsynced.origins.merge(unsynced_.origins);
      unsynced_ = {std::move(unsynced.files), unsynced.pack ? unsynced.pack : unsynced_.pack,
                   std::move(unsynced.origins), unsynced.names || unsynced_.names, unsynced.all || unsynced_.all};
      throw;
    }
    failure_ = std::current_exception();
    for (const std::string& path : paths_of(unsynced)) write_again(path, 0);
    if (unsynced.pack) write_again(store_.path_of(pack), *unsynced.pack);
    for (const std::string& name : unsynced.origins) {
      LinkedOrigin::write_notes_again(origins_directory(store_.areas_directory()), name);
    }
    throw;
  }
}

std::vector<std::string> Area::paths_of(const Unsynced& unsynced) const {
  std::vector<std::string> paths;
  for (const auto& [area, number] : unsynced.files) {
    for (std::string& path : store_.paths_of({.area = area, .file = number, .is_checked = true})) {
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

void Area::save(const Unsynced& unsynced) {
  if (unsynced.all || unsynced.files.size() > kSyncedOneByOne) {
    store_.sync_everything();
  } else {
    std::vector<std::pair<Fd, std::string>> files;
    for (std::string& path : paths_of(unsynced)) {
      Fd file = try_open_at(AT_FDCWD, path, O_RDONLY);
      if (!file && errno != ENOENT) throw_system_error("save", path);
      if (!file) continue;
      // Starting all writes first lets the files share one commit of the file system. It is only a hint, and fdatasync
      // reports any failure.
      sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
      files.emplace_back(std::move(file), std::move(path));
    }
    if (unsynced.pack && !files.empty()) sync_file_range(pack_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    for (const auto& [file, path] : files) check(fdatasync(file.get()), "save", path);
  }
  for (const std::string& name : unsynced.origins)
    LinkedOrigin::save(origins_directory(store_.areas_directory()), name);
  if (unsynced.pack) check(fdatasync(pack_.get()), "save the stage's data");
  if (!unsynced.names) return;
  check(fsync(directory_.get()), "save the stage's data");
  if (rooted_) return;
  sync_directory(store_.areas_directory());
  sync_directory(std::string(parent_of(store_.areas_directory())));
  rooted_ = true;
}

}  // namespace stage::layer
