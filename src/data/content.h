#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/hash.h"
#include "data/workspace.h"

namespace stage::layer {

// Bytes that have checksums. Thread-safe.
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

// A file's bytes, wherever they are: `size` of them at `offset` of `fd`, or else in `checked`. Without bytes there may
// be neither.
struct Content {
  SharedFd fd;
  uint64_t offset = 0;
  uint64_t size = 0;
  std::shared_ptr<const CheckedBytes> checked;

  // Each stops early if the file has shrunk, and throws Error, with cause EIO, if stored bytes are damaged.
  size_t read(std::span<char> buffer, uint64_t at) const;
  std::string read_all() const;
  Digest digest() const;
  // The same as digest() up to kLargestText; beyond it, holes cost nothing.
  Digest fingerprint() const;
  // Into an empty file; returns the count.
  uint64_t copy_to(int file) const;
  // Visits all but the holes, a piece at a time and in order. Returns where the bytes ended.
  uint64_t for_each_piece(const std::function<void(std::string_view bytes, uint64_t at)>& visit) const;
  // Reads all of it, for the sake of the Error.
  void verify() const;

  // Where data, or a hole, next lies; `size` if there is none.
  uint64_t next_data(uint64_t at) const;
  uint64_t next_hole(uint64_t at) const;
  // A file that holds just these bytes, if there is one. Nothing checks what is read from it.
  SharedFd plain_file() const;
};

// Throws the Error, with cause EIO, that says "the stage's data file <path> is <how>".
[[noreturn]] void throw_damaged_data(const std::string& path, std::string_view how);

}  // namespace stage::layer
