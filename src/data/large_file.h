#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "data/checksum.h"
#include "data/content.h"
#include "data/file_map.h"

namespace stage::layer {

class LinkedOrigin;

// An open file of the kind that file_map.h describes. Any thread may read it while one changes it. A change that throws
// leaves it as it was.
class LargeFile final : public CheckedBytes {
 public:
  // Throws as read_layout() does.
  LargeFile(std::string areas, const Blob& blob);
  // A new, empty one, ready to be changed. Its two files have just been made.
  LargeFile(std::string areas, const Blob& blob, Fd data, Fd map);

  Blob blob() const;
  // As st_blocks.
  uint64_t blocks() const;
  // Of its own two files, not counting what is reserved.
  uint64_t stored_bytes() const;
  // They are opened again when they are needed.
  void close_descriptors() const;

  size_t read(std::span<char> buffer, uint64_t at) const override;
  uint64_t next_data(uint64_t at) const override;
  uint64_t next_hole(uint64_t at) const override;
  SharedFd plain_file() const override;
  // Visits all that can still be read, in order. Returns how many bytes cannot.
  uint64_t salvage(const std::function<void(std::string_view bytes, uint64_t at)>& visit) const;

  // large_file_changes.cpp. All of these are for the thread that changes it.
  // Drops whatever follows this version in its files, which no other version may need.
  void begin_changing();
  // True if this object wrote the last row of its map.
  bool is_at_end() const;
  bool is_changeable() const { return hasher_.has_value(); }
  // True once most of its own files is history.
  bool is_wasteful() const;
  // What was set aside by reserve() and is still unused.
  uint64_t reserved() const { return reserved_; }

  // Gives a new file the first `size` bytes of `old`. It copies only what it cannot lie over. `old`'s own level is
  // copied unless it `is_frozen`. `require` is asked first for the room.
  void take_over(const Content& old, uint64_t size, bool is_frozen, const std::function<void(uint64_t)>& require);
  // Makes a new file the LinkedOrigin of that name, which has the bytes of `content`. Nothing may be added to it.
  void stand_for(const std::string& origin, const Content& content);
  void write(std::string_view bytes, uint64_t at);
  // Makes a hole, and sets the size.
  void clear(uint64_t at, uint64_t length, uint64_t size);
  // Sets room aside for writes to the holes of that stretch.
  void reserve(uint64_t at, uint64_t length);

 private:
  SharedFd data_of(size_t level) const;
  SharedFd own_map() const;
  std::shared_ptr<const LinkedOrigin> origin() const;
  void read_data(size_t level, std::span<char> buffer, uint64_t offset) const;
  [[noreturn]] void throw_damaged(size_t level) const;

  size_t levels_worth_keeping(bool is_frozen) const;
  void copy_from(const Content& old, uint64_t start, uint64_t end);
  void record_data(std::string_view bytes, uint64_t at);
  void record(const MapRow& row);

  const std::string areas_;

  mutable std::shared_mutex mutex_;  // guards layout_, which the thread that changes it may read without
  Layout layout_;
  std::atomic<uint64_t> reserved_ = 0;
  std::optional<Hasher> hasher_;  // of the last block so far

  mutable std::mutex descriptors_mutex_;  // a leaf; guards the rest
  mutable SharedFd data_, map_, earlier_data_;
  mutable std::shared_ptr<const LinkedOrigin> origin_;
  mutable size_t earlier_level_ = 0;
  bool opens_for_writing_ = false;
};

}  // namespace stage::layer
