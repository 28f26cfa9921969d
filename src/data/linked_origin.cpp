// Reading a linked origin, and telling whether it still has its bytes.

#include "data/linked_origin.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "data/origin_notes.h"

namespace stage::layer {
namespace {

constexpr uint64_t kBlock = 64 << 10;
constexpr uint64_t kBlocksAtOnce = 4;
constexpr size_t kSumSize = sizeof(uint64_t);

uint64_t blocks_in(uint64_t bytes) {
  return (bytes + kBlock - 1) / kBlock;
}

uint64_t sum_of_origin(std::string_view block) {
  return std::max<uint64_t>(hash64(block), 1);
}

std::vector<uint64_t> read_sums(const Fd& file, uint64_t first, uint64_t count) {
  std::vector<uint64_t> sums(count);
  const size_t bytes =
      file ? read_at(file.get(), {reinterpret_cast<char*>(sums.data()), count * kSumSize}, first * kSumSize) : 0;
  if (bytes % kSumSize != 0) sums[bytes / kSumSize] = 0;
  return sums;
}

SharedFd open_link(const std::string& path) {
  Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW | O_NOATIME);
  if (!file && errno == EPERM) file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW);
  if (!file && errno == ENOENT) throw_damaged_data(path, "missing");
  if (!file) throw_system_error("open", path);
  return std::make_shared<const Fd>(std::move(file));
}

bool has_inode(const std::string& path, uint64_t inode) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && status.st_ino == inode;
}

}  // namespace

LinkedOrigin::LinkedOrigin(const std::string& origins, const std::string& name)
    : path_(join(origins, name)),
      info_(read_origin_info(path_)),
      sums_(try_open_at(AT_FDCWD, path_ + ".sums", O_RDONLY | O_NOFOLLOW)) {
  if (!sums_ && errno != ENOENT) throw_system_error("open", path_ + ".sums");
  file_ = open_link(path_);
}

SharedFd LinkedOrigin::descriptor() const {
  const std::lock_guard lock(mutex_);
  return file_;
}

bool LinkedOrigin::is_current() const {
  return has_inode(path_, stat_of(descriptor()->get()).st_ino);
}

bool LinkedOrigin::is_private() const {
  return info_ && stat_of(descriptor()->get()).st_ino != info_->inode;
}

bool LinkedOrigin::is_whole() const {
  const struct stat status = stat_of(descriptor()->get());
  // A file that is too short because the user has since truncated it was not lost in a power cut, and counts as
  // complete.
  return info_ && (static_cast<uint64_t>(status.st_size) >= info_->size ||
                   (!is_private() && Time::from(status.st_mtim) > info_->mtime));
}

// make_private() touches the checksum file after it has written the copy. So if the copy is the newer of the two,
// something else has written to it.
bool LinkedOrigin::looks_untouched() const {
  const SharedFd file = descriptor();
  if (!is_untouched(file->get())) return false;
  return !is_private() ||
         (sums_ && Time::from(stat_of(file->get()).st_mtim) <= Time::from(stat_of(sums_.get()).st_mtim));
}

// Every write moves the ctime, but so do a rename, a chmod and a new link; and a program can set the mtime back after a
// write. So a new ctime with the old mtime is accepted only if one of those other changes explains it.
bool LinkedOrigin::is_untouched(int file) const {
  const struct stat now = stat_of(file);
  if (!info_ || static_cast<uint64_t>(now.st_size) != info_->size) return false;
  if (now.st_ino != info_->inode) return true;
  if (Time::from(now.st_mtim) != info_->mtime) return false;
  const Time ctime = Time::from(now.st_ctim);
  if (const std::lock_guard lock(mutex_); sound_ctime_ == ctime) return true;
  const bool is_explained = ctime_without_links(std::string(parent_of(path_)), ctime) == info_->ctime ||
                            now.st_nlink != info_->links || now.st_mode != info_->mode ||
                            !has_inode(info_->path, info_->inode);
  const std::lock_guard lock(mutex_);
  if (is_explained) sound_ctime_ = ctime;
  return is_explained;
}

bool LinkedOrigin::try_read(int file, std::span<char> buffer, uint64_t at, uint64_t size) const {
  const uint64_t first = at / kBlock;
  bool lacks_sums = false;
  for (const uint64_t sum : read_sums(sums_, first, blocks_in(at + buffer.size()) - first)) {
    const uint64_t start = at / kBlock * kBlock;
    const uint64_t length = std::min(kBlock, size - start);
    const std::span<char> part = buffer.first(std::min<uint64_t>(buffer.size(), start + length - at));
    if (sum == 0) {
      lacks_sums = true;
      if (read_at(file, part, at) != part.size()) return false;
    } else {
      thread_local std::vector<char> aside(kBlock);
      const std::span<char> block = part.size() == length ? part : std::span(aside).first(length);
      if (read_at(file, block, start) != length || sum_of_origin({block.data(), length}) != sum) return false;
      if (part.size() != length) std::memcpy(part.data(), &block[at - start], part.size());
    }
    at += part.size();
    buffer = buffer.subspan(part.size());
  }
  return !lacks_sums || is_untouched(file);
}

void LinkedOrigin::read(std::span<char> buffer, uint64_t at, uint64_t size) const {
  const SharedFd file = descriptor();
  if (try_read(file->get(), buffer, at, size)) return;
  // Since the file was opened, a copy may have replaced the link, or the missing checksums may have been written. Try
  // once more.
  const SharedFd latest = open_link(path_);
  if (const std::lock_guard lock(mutex_); stat_of(latest->get()).st_ino != stat_of(file->get()).st_ino) file_ = latest;
  if (try_read(latest->get(), buffer, at, size)) return;
  if (!info_ || is_private()) throw_damaged_data(path_, "damaged");
  throw Error(fmt::format("the stage holds only what it wrote to this large file, and the rest was changed in place "
                          "through {}",
                          printable(info_->path)),
              "put that file's old bytes back in place, or discard this change\n"
              "copy out what is left: stage verify --salvage DIR",
              ExitCode::error, EIO);
}

uint64_t LinkedOrigin::bytes_without_sums() const {
  const uint64_t summed = sums_ ? stat_of(sums_.get()).st_size / kSumSize * kBlock : 0;
  return info_ ? info_->size - std::min(info_->size, summed) : 0;
}

LinkedOrigin::Summing LinkedOrigin::add_sums(int64_t deadline, int64_t safe_until) const {
  if (!info_ || !sums_) return Summing::impossible;
  const SharedFd file = descriptor();
  const Content content{file, 0, info_->size};
  const std::vector<uint64_t> known = read_sums(sums_, 0, blocks_in(info_->size));
  const auto is_sound = [&] { return monotonic_ns() < safe_until || is_untouched(file->get()); };
  Fd out;
  std::string buffer;
  for (uint64_t block = 0; block < known.size();) {
    if (known[block] != 0) {
      ++block;
      continue;
    }
    if (monotonic_ns() >= deadline) return Summing::unfinished;
    // Holes are never read, so they need no checksums. The last block always gets one, which gives the checksum file
    // its full length.
    block = std::clamp<uint64_t>(content.next_data(block * kBlock) / kBlock, block, known.size() - 1);
    buffer.resize(std::min(kBlocksAtOnce * kBlock, info_->size - block * kBlock));
    if (content.read(buffer, block * kBlock) != buffer.size() || !is_sound()) return Summing::impossible;
    std::vector<uint64_t> sums;
    for (size_t at = 0; at < buffer.size(); at += kBlock) {
      const uint64_t old = known[block + sums.size()];
      sums.push_back(old != 0 ? old : sum_of_origin(std::string_view(buffer).substr(at, kBlock)));
    }
    if (!out) out = open_at(AT_FDCWD, path_ + ".sums", O_WRONLY | O_NOFOLLOW);
    write_at(out.get(), {reinterpret_cast<const char*>(sums.data()), sums.size() * kSumSize}, block * kSumSize);
    block += sums.size();
  }
  if (out) check(fdatasync(out.get()), "save", path_ + ".sums");
  return Summing::done;
}

bool LinkedOrigin::make_private() const {
  const Fd sums_file = open_at(AT_FDCWD, path_ + ".sums", O_WRONLY | O_NOFOLLOW);
  if (!try_lock_file(sums_file.get(), LockMode::exclusive)) return false;
  if (!info_ || !is_current()) return true;
  const SharedFd file = descriptor();
  const std::string directory(parent_of(path_));
  const std::string draft = path_ + ".new";
  try {
    const Fd copy = open_at(AT_FDCWD, draft, O_WRONLY | O_CREAT | O_TRUNC);
    copy_bytes(file->get(), 0, info_->size, copy.get());
    check(fdatasync(copy.get()), "save", draft);
    check(futimens(sums_file.get(), nullptr), "set the time of", path_ + ".sums");
    check(fdatasync(sums_file.get()), "save", path_ + ".sums");
    change_links(directory, file->get(), info_->path,
                 [&] { check(rename(draft.c_str(), path_.c_str()), "replace", path_); });
  } catch (...) {
    unlink(draft.c_str());  // The first failure is the one to report.
    throw;
  }
  sync_directory(directory);
  return true;
}

}  // namespace stage::layer
