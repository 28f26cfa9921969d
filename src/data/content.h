#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/hash.h"
#include "data/workspace.h"

namespace stage::layer {

// A source of stored bytes that verifies their checksums as it reads them. Thread-safe.
class CheckedBytes {
 public:
  virtual ~CheckedBytes() = default;

  // Stops early at the end. Throws Error, with cause EIO, rather than give a byte that is damaged.
  virtual size_t read(std::span<char> buffer, uint64_t at) const = 0;
  // As SEEK_DATA and SEEK_HOLE, but UINT64_MAX if there is none.
  virtual uint64_t next_data(uint64_t at) const { return at; }
  virtual uint64_t next_hole(uint64_t /*at*/) const { return UINT64_MAX; }
  // See Content::plain_file.
  virtual SharedFd plain_file() const { return nullptr; }
};

// A file's bytes, wherever they are stored: either `size` bytes at `offset` of `fd`, or those of `checked`. An empty
// file may have neither.
struct Content {
  SharedFd fd;
  uint64_t offset = 0;
  uint64_t size = 0;
  std::shared_ptr<const CheckedBytes> checked;

  // Each of the readers below stops early if the file has shrunk, and throws Error, with cause EIO, if stored bytes are
  // damaged.
  size_t read(std::span<char> buffer, uint64_t at) const;
  std::string read_all() const;
  Digest digest() const;
  // Equals digest() for a file of up to kLargestText bytes. For a larger one it is another hash, which skips holes.
  Digest fingerprint() const;
  // Copies the bytes into the empty `file`, and returns how many there were.
  uint64_t copy_to(int file) const;
  // Visits all but the holes, a piece at a time and in order. Returns where the bytes ended.
  uint64_t for_each_piece(const std::function<void(std::string_view bytes, uint64_t at)>& visit) const;
  // Reads all bytes, only to throw if any are damaged.
  void verify() const;

  // The offset of the next data, or the next hole, at or after `at`. They return `size` if there is none.
  uint64_t next_data(uint64_t at) const;
  uint64_t next_hole(uint64_t at) const;
  // A descriptor of a file that holds exactly these bytes, or null if there is none. Reads from it bypass the
  // checksums.
  SharedFd plain_file() const;
};

// Throws the Error, with cause EIO, that says "the stage's data file <path> is <how>".
[[noreturn]] void throw_damaged_data(const std::string& path, std::string_view how);

}  // namespace stage::layer
