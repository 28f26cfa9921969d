#include "base/fd.h"

#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/waiting.h"

namespace stage {
namespace {

constexpr uint64_t kCopyChunk = 1 << 20;
constexpr uint64_t kSmallCopy = 16 << 10;

uint64_t copy_through_memory(int from, uint64_t source, uint64_t size, int to, uint64_t target) {
  std::vector<char> buffer(std::min(size, kCopyChunk));
  uint64_t done = 0;
  while (done < size) {
    const size_t count = read_at(from, {buffer.data(), std::min<uint64_t>(buffer.size(), size - done)}, source + done);
    if (count == 0) break;
    write_at(to, {buffer.data(), count}, target + done);
    done += count;
  }
  return done;
}

void copy_extent(int from, uint64_t source, uint64_t size, int to, uint64_t target) {
  auto in = static_cast<off_t>(source);
  auto out = static_cast<off_t>(target);
  while (size > 0) {
    const ssize_t count = retry_interrupted([&] { return copy_file_range(from, &in, to, &out, size, 0); });
    if (count <= 0) break;  // Unsupported here, or an I/O error that the plain copy below will report.
    size -= count;
  }
  copy_through_memory(from, in, size, to, out);
}

int flock_operation(LockMode mode) {
  return mode == LockMode::shared ? LOCK_SH : LOCK_EX;
}

}  // namespace

void Fd::reset(int fd) {
  if (fd_ >= 0) {
    const int saved = errno;
    close(fd_);  // The result is ignored: a caller that needs its data on disk has called fsync.
    errno = saved;
  }
  fd_ = fd;
}

Fd try_open_at(int directory, const std::string& path, int flags, mode_t mode) {
  return Fd(retry_interrupted([&] { return openat(directory, path.c_str(), flags | O_CLOEXEC, mode); }));
}

Fd open_at(int directory, const std::string& path, int flags, mode_t mode) {
  Fd fd = try_open_at(directory, path, flags, mode);
  if (!fd) throw_system_error("open", path);
  return fd;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd memory_file(std::string_view bytes) {
  Fd file(check(memfd_create("stage", MFD_CLOEXEC), "create a file in memory"));
  if (file.get() <= STDERR_FILENO) {
    file = Fd(check(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "create a file in memory"));
  }
  write_at(file.get(), bytes, 0);
  return file;
}

std::string proc_path(int fd, std::string_view name) {
  std::string path = "/proc/self/fd/" + std::to_string(fd);
  if (!name.empty()) path.append("/").append(name);
  return path;
}

struct stat stat_of(int fd) {
  struct stat status {};
  check(fstat(fd, &status), "examine a file");
  return status;
}

size_t read_at(int fd, std::span<char> buffer, uint64_t offset) {
  size_t done = 0;
  while (done < buffer.size()) {
    const auto read_rest = [&] {
      return pread(fd, buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done));
    };
    const ssize_t count = check(retry_interrupted(read_rest), "read a file");
    if (count == 0) break;
    done += count;
  }
  return done;
}

std::string read_to_end(int fd) {
  std::string bytes;
  std::array<char, 1 << 16> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const auto read_some = [&] { return read(fd, buffer.data(), buffer.size()); };
  while (const ssize_t count = check(retry_interrupted(read_some), "read")) bytes.append(buffer.data(), count);
  return bytes;
}

void write_at(int fd, std::string_view bytes, uint64_t offset) {
  while (!bytes.empty()) {
    const auto write_rest = [&] { return pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset)); };
    const ssize_t count = check(retry_interrupted(write_rest), "write a file");
    bytes.remove_prefix(count);
    offset += count;
  }
}

void write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(check(retry_interrupted([&] { return write(fd, bytes.data(), bytes.size()); }), "write"));
  }
}

uint64_t copy_bytes(int from, uint64_t offset, uint64_t size, int to) {
  if (size <= kSmallCopy) return copy_through_memory(from, offset, size, to, 0);
  const auto length = static_cast<uint64_t>(stat_of(from).st_size);
  size = std::min(size, length - std::min(length, offset));
  if (offset == 0 && size == length && ioctl(to, FICLONE, from) == 0) return size;

  const uint64_t end = offset + size;
  for (uint64_t at = offset; at < end;) {
    const off_t data = lseek(from, static_cast<off_t>(at), SEEK_DATA);
    if (data < 0 && errno == ENXIO) break;
    const off_t hole = data < 0 ? -1 : lseek(from, data, SEEK_HOLE);
    // Where holes cannot be found, all the rest counts as data.
    const uint64_t start = data < 0 ? at : std::min<uint64_t>(data, end);
    at = hole <= data ? end : std::min<uint64_t>(hole, end);
    copy_extent(from, start, at - start, to, start - offset);
  }
  check(ftruncate(to, static_cast<off_t>(size)), "size a copy");
  return size;
}

void lock_file(int fd, LockMode mode) {
  if (!try_lock_file(fd, mode)) wait_for_lock(fd, mode);
}

bool try_lock_file(int fd, LockMode mode) {
  if (flock(fd, flock_operation(mode) | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw_system_error("lock a file");
  return false;
}

}  // namespace stage
