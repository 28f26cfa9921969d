#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace stage {

// An owned file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  // Closes the descriptor, and takes `fd` instead. It leaves errno as it was.
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

// Both add O_CLOEXEC. The first throws; the second returns an empty Fd and leaves the reason in errno.
Fd open_at(int directory, const std::string& path, int flags, mode_t mode = 0600);
Fd try_open_at(int directory, const std::string& path, int flags, mode_t mode = 0600);

struct Pipe {
  Fd reader, writer;
};
// Both ends have O_CLOEXEC.
Pipe make_pipe();
// A nameless file in memory that holds `bytes`, with its offset at 0. It has O_CLOEXEC, and is never descriptor 0, 1 or
// 2, so it can be made a child's standard stream with dup2.
Fd memory_file(std::string_view bytes = {});

// "/proc/self/fd/FD", or "/proc/self/fd/FD/NAME". It is for system calls that take a path and no descriptor.
std::string proc_path(int fd, std::string_view name = {});

struct stat stat_of(int fd);

// Reads until the buffer is full or the file ends, and returns the count.
size_t read_at(int fd, std::span<char> buffer, uint64_t offset);
std::string read_to_end(int fd);
void write_at(int fd, std::string_view bytes, uint64_t offset);
void write_all(int fd, std::string_view bytes);

// Copies up to `size` bytes at `offset` of `from` to the start of the empty file `to`, and returns the count. Shares
// blocks where the file system can, and keeps holes.
uint64_t copy_bytes(int from, uint64_t offset, uint64_t size, int to);

enum class LockMode { shared, exclusive };
// flock(2). The lock lasts until every copy of the descriptor is closed.
void lock_file(int fd, LockMode mode);
bool try_lock_file(int fd, LockMode mode);

}  // namespace stage
