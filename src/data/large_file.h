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
  // Starts a new, empty file that is ready to be changed. `data` and `map` have just been created.
  LargeFile(std::string areas, const Blob& blob, Fd data, Fd map);

  Blob blob() const;
  // The file's st_blocks, as the view reports it.
  uint64_t blocks() const;
  // The disk space of its own data file and map, without the levels under it and without reserved space.
  uint64_t stored_bytes() const;
  // Gives up the open descriptors, which are opened again when needed. They are closed when the caller drops the
  // result.
  std::shared_ptr<const void> release_descriptors() const;

  size_t read(std::span<char> buffer, uint64_t at) const override;
  uint64_t next_data(uint64_t at) const override;
  uint64_t next_hole(uint64_t at) const override;
  SharedFd plain_file() const override;
  // Visits all that can still be read, in order. Returns how many bytes cannot.
  uint64_t salvage(const std::function<void(std::string_view bytes, uint64_t at)>& visit) const;

  // The remaining functions, in large_file_changes.cpp, are only for the one thread that changes the file.
  //
  // Prepares for changes. It cuts off whatever follows this version in the data file and the map, so no other version
  // may need that.
  void begin_changing();
  // True if this object wrote the last row of its map.
  bool is_at_end() const;
  bool is_changeable() const { return hasher_.has_value(); }
  // True once most bytes in its own data file and map belong only to earlier versions.
  bool is_wasteful() const;
  // What was set aside by reserve() and is still unused.
  uint64_t reserved() const { return reserved_; }

  // Gives a new file the first `size` bytes of `old`. Where possible it shares the levels of `old` instead of copying
  // them, but the top one only if that `is_frozen`. `require` is first called with the number of bytes to be copied,
  // and may throw.
  void take_over(const Content& old, uint64_t size, bool is_frozen, const std::function<void(uint64_t)>& require);
  // Makes a new file a level that reads from the named LinkedOrigin, whose bytes are `content`. Nothing may be written
  // to it afterwards.
  void stand_for(const std::string& origin, const Content& content);
  void write(std::string_view bytes, uint64_t at);
  // Makes a hole, and sets the size.
  void clear(uint64_t at, uint64_t length, uint64_t size);
  // Preallocates disk space for later writes to the holes in this range, as fallocate(2) does.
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
  std::optional<Hasher> hasher_;  // the running checksum of the incomplete last block

  mutable std::mutex descriptors_mutex_;  // a leaf; guards the rest
  mutable SharedFd data_, map_, earlier_data_;
  mutable std::shared_ptr<const LinkedOrigin> origin_;
  mutable size_t earlier_level_ = 0;
  bool opens_for_writing_ = false;
};

}  // namespace stage::layer
