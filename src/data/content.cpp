#include "data/content.h"

#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/checksum.h"
#include "data/pinned_file.h"

namespace stage::layer {
namespace {

constexpr uint64_t kFingerprintBlock = 1 << 20;
constexpr uint64_t kPiece = 256 << 10;

template <typename Work>
auto read_through(const SharedFd& fd, Work work) {
  PinnedFile* pinned = PinnedFile::of(fd);
  return pinned != nullptr ? pinned->checked(work) : work();
}

// SEEK_DATA or SEEK_HOLE. On a file system that supports neither, the whole file counts as data.
uint64_t seek(const Content& content, uint64_t at, int whence) {
  return read_through(content.fd, [&]() -> uint64_t {
    const off_t found = lseek(content.fd->get(), static_cast<off_t>(content.offset + at), whence);
    if (found >= 0) return found - content.offset;
    return errno == ENXIO || whence == SEEK_HOLE ? UINT64_MAX : at;
  });
}

}  // namespace

void throw_damaged_data(const std::string& path, std::string_view how) {
  throw Error(fmt::format("the stage's data file {} is {}", printable(path), how),
              "see which paths need it: stage verify\ndiscard those; the others are not affected", ExitCode::error,
              EIO);
}

size_t Content::read(std::span<char> buffer, uint64_t at) const {
  if (at >= size) return 0;
  buffer = buffer.first(std::min<uint64_t>(buffer.size(), size - at));
  if (checked) return checked->read(buffer, at);
  return read_through(fd, [&] { return read_at(fd->get(), buffer, offset + at); });
}

std::string Content::read_all() const {
  std::string bytes(size, '\0');
  bytes.resize(read(bytes, 0));
  return bytes;
}

Digest Content::digest() const {
  if (size == 0) return digest_of("");
  if (!checked) return read_through(fd, [&] { return digest_of(fd->get(), offset, size); });
  if (size <= kPiece) return digest_of(read_all());
  Hasher hasher;
  std::string buffer(kPiece, '\0');
  for (uint64_t at = 0; const size_t count = read(buffer, at); at += count) hasher.add({buffer.data(), count});
  return hasher.digest();
}

Digest Content::fingerprint() const {
  if (size <= kLargestText) return digest();
  std::string summary = std::to_string(size);
  std::string block(kFingerprintBlock, '\0');
  for (uint64_t at = 0; at < size; at += block.size()) {
    const uint64_t data = next_data(at);
    if (data == size) break;
    at = data / block.size() * block.size();
    const std::string_view bytes(block.data(), read(block, at));
    if (bytes.find_first_not_of('\0') == std::string_view::npos) continue;
    const Digest part = digest_of(bytes);
    summary += fmt::format(" {} {} {}", at, part.low, part.high);
  }
  return digest_of(summary);
}

uint64_t Content::copy_to(int file) const {
  if (size == 0) return 0;
  if (!checked) {
    bool is_used = false;
    return read_through(fd, [&] {
      if (std::exchange(is_used, true)) check(ftruncate(file, 0), "empty a copy");
      return copy_bytes(fd->get(), offset, size, file);
    });
  }
  const SharedFd plain = plain_file();
  const bool is_shared = plain && ioctl(file, FICLONE, plain->get()) == 0;
  uint64_t written = 0;
  const uint64_t end = for_each_piece([&](std::string_view bytes, uint64_t at) {
    if (!is_shared) write_at(file, bytes, at);
    written = at + bytes.size();
  });
  if (is_shared || written != end) check(ftruncate(file, static_cast<off_t>(end)), "size a copy");
  return end;
}

uint64_t Content::for_each_piece(const std::function<void(std::string_view, uint64_t)>& visit) const {
  std::string buffer(std::min(size, kPiece), '\0');
  for (uint64_t at = next_data(0); at < size; at = next_data(at)) {
    for (const uint64_t end = std::max(next_hole(at), at + 1); at < end;) {
      const size_t count = read({buffer.data(), std::min<uint64_t>(buffer.size(), end - at)}, at);
      if (count == 0) return at;
      visit({buffer.data(), count}, at);
      at += count;
    }
  }
  return size;
}

void Content::verify() const {
  if (checked) for_each_piece([](std::string_view, uint64_t) {});
}

uint64_t Content::next_data(uint64_t at) const {
  if (at >= size) return size;
  return std::min(size, checked ? checked->next_data(at) : seek(*this, at, SEEK_DATA));
}

uint64_t Content::next_hole(uint64_t at) const {
  if (at >= size) return size;
  return std::min(size, checked ? checked->next_hole(at) : seek(*this, at, SEEK_HOLE));
}

SharedFd Content::plain_file() const {
  const SharedFd file = checked ? checked->plain_file() : fd;
  return file && offset == 0 && static_cast<uint64_t>(stat_of(file->get()).st_size) == size ? file : nullptr;
}

}  // namespace stage::layer
