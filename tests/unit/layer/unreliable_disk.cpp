#include "unreliable_disk.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"

namespace stage::layer {
namespace {

constexpr size_t kSector = 512;

std::atomic<UnreliableDisk*> current = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

int sync_call(long number, int fd) {
  UnreliableDisk* disk = current;
  if (disk == nullptr) return static_cast<int>(syscall(number, fd));
  if (disk->sync(fd, number == SYS_syncfs)) return 0;
  errno = EIO;
  return -1;
}

template <typename T>
const T& any_of(const std::vector<T>& values, std::mt19937& random) {
  return values[random() % values.size()];
}

}  // namespace

UnreliableDisk::UnreliableDisk(std::string directory) : directory_(std::move(directory)) {
  current = this;
}

UnreliableDisk::~UnreliableDisk() {
  current = nullptr;
  for (const auto& [inode, file] : files_) close(file.keeps_number);
}

void UnreliableDisk::look() {
  const std::lock_guard lock(mutex);
  look_in("");
  for (auto& [inode, file] : files_) {
    std::string bytes(stat_of(file.keeps_number).st_size, '\0');
    bytes.resize(read_at(file.keeps_number, bytes, 0));
    if (bytes != file.versions.back()) file.versions.push_back(std::move(bytes));
  }
}

void UnreliableDisk::look_in(const std::string& directory) {
  std::map<std::string, uint64_t> present;
  for (const DirectoryEntry& entry : list_directory(join(directory_, directory))) {
    const std::string path = join(directory, entry.name);
    Fd file = try_open_at(AT_FDCWD, join(directory_, path), O_RDONLY);
    if (!file) continue;
    const struct stat status = stat_of(file.get());
    present[entry.name] = status.st_ino;
    if (S_ISDIR(status.st_mode)) {
      look_in(path);
    } else if (!files_.contains(status.st_ino)) {
      // This is a hard link to a file from outside, whose bytes are assumed to be on the disk.
      if (status.st_nlink > 1) files_[status.st_ino].versions = {read_to_end(file.get())};
      files_[status.st_ino].keeps_number = file.release();
    }
  }
  Names& names = directories_[directory];
  for (const auto& [name, inode] : present) names.try_emplace(name, 1, 0);
  for (auto& [name, inodes] : names) {
    if (inodes.back() != present[name]) inodes.push_back(present[name]);
  }
}

void UnreliableDisk::save(File& file, bool fails) {
  const std::string& durable = file.versions.front();
  std::string saved = file.versions.back();
  if (fails || !file.dropped.empty()) file.dropped.resize(saved.size());
  for (size_t at = 0; at < file.dropped.size(); ++at) {
    const char old = at < durable.size() ? durable[at] : '\0';
    if (fails && saved[at] != old) file.dropped[at] = true;
    if (file.dropped[at]) saved[at] = old;
  }
  if (!fails) file.versions = {std::move(saved)};
}

bool UnreliableDisk::sync(int fd, bool everything) {
  const std::lock_guard lock(mutex);
  if (before_sync) before_sync();
  look();
  const bool fails = ++syncs_ == failing_sync;
  const struct stat status = stat_of(fd);
  for (auto& [inode, file] : files_) {
    if (everything || inode == status.st_ino) save(file, fails);
  }
  for (auto& [path, names] : directories_) {
    struct stat directory {};
    const bool is_meant = stat(join(directory_, path).c_str(), &directory) == 0 && directory.st_ino == status.st_ino;
    if (fails || !(everything || is_meant)) continue;
    for (auto& [name, inodes] : names) inodes = {inodes.back()};
  }
  return !fails;
}

void UnreliableDisk::wrote(int fd, uint64_t offset, uint64_t size) {
  if (!has_failed()) return;
  const std::lock_guard lock(mutex);
  const auto file = files_.find(stat_of(fd).st_ino);
  if (file == files_.end()) return;
  std::vector<bool>& dropped = file->second.dropped;
  for (uint64_t at = offset; at < std::min<uint64_t>(offset + size, dropped.size()); ++at) dropped[at] = false;
}

std::string UnreliableDisk::remains_of(const File& file, std::mt19937& random) {
  const std::string& durable = file.versions.front();
  const unsigned manner = random() % 4;
  if (manner == 0 || file.versions.size() == 1) return durable;
  if (manner == 1) return any_of(file.versions, random);
  const auto [least, most] = std::minmax({durable.size(), any_of(file.versions, random).size()});
  std::string bytes(random() % 2 == 0 ? most : least + random() % (most - least + 1), '\0');
  for (size_t at = 0; at < bytes.size(); at += kSector) {
    const bool is_latest = manner == 2 && random() % 16 != 0;
    for (const std::string* source : {&durable, is_latest ? &file.versions.back() : &any_of(file.versions, random)}) {
      if (at < source->size()) source->copy(&bytes[at], std::min(kSector, bytes.size() - at), at);
    }
  }
  return bytes;
}

UnreliableDisk::Files UnreliableDisk::after_power_cut(std::mt19937& random) {
  const std::lock_guard lock(mutex);
  look();
  Files left;
  const bool keeps_names = random() % 2 == 0;
  for (std::vector<std::string> pending{""}; !pending.empty();) {
    const std::string directory = std::move(pending.back());
    pending.pop_back();
    for (const auto& [name, inodes] : directories_[directory]) {
      const uint64_t inode = keeps_names ? inodes.back() : any_of(inodes, random);
      if (const auto file = files_.find(inode); file != files_.end()) {
        left[join(directory, name)] = remains_of(file->second, random);
      } else if (inode != 0) {
        pending.push_back(join(directory, name));
      }
    }
  }
  return left;
}

}  // namespace stage::layer

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int fsync(int fd) {
  return stage::layer::sync_call(SYS_fsync, fd);
}

extern "C" int fdatasync(int fd) {
  return stage::layer::sync_call(SYS_fdatasync, fd);
}

extern "C" int syncfs(int fd) noexcept {
  return stage::layer::sync_call(SYS_syncfs, fd);
}

extern "C" ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
  const ssize_t count = syscall(SYS_pwrite64, fd, bytes, size, offset);
  stage::layer::UnreliableDisk* disk = stage::layer::current;
  if (disk != nullptr && count > 0) disk->wrote(fd, offset, count);
  return count;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
