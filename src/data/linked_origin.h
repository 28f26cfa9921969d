#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/content.h"

// A large workspace file is not copied when the stage first writes to it: the stage's file lies over it. A hard link in
// the state directory, or a reflink where there is one, keeps its bytes when the user deletes or replaces it.
//
//   origins/INODE-BIRTH/AREA-N        the link, for the level data/AREA/N; or a copy of our own in its place
//   origins/INODE-BIRTH/AREA-N.info   what the file was like when it was linked
//   origins/INODE-BIRTH/AREA-N.sums   a checksum for each block, made later; 0 for one that has none yet
//   origins/INODE-BIRTH/ctime         the ctime that the file would have without our links
//
// An edit in place reaches the link too. origin_guard.h forestalls that while a stage is mounted.
namespace stage::layer {

// `areas` is DataStore::areas_directory().
std::string origins_directory(const std::string& areas);

// A workspace file of up to this size is copied. Tests lower it.
uint64_t largest_copied_origin();
void set_largest_copied_origin(uint64_t bytes);

// Thread-safe.
class LinkedOrigin {
 public:
  // `name` is its path under `origins`. Throws Error, with cause EIO, if the file is missing.
  LinkedOrigin(const std::string& origins, const std::string& name);

  // Gives the name. Nothing, with the workspace's file as it was, where no link can be made. `may_link` is false if
  // only a reflink will do.
  static std::optional<std::string> make(const std::string& origins, const Blob& level, int file, bool may_link);
  // Those of one inode, or all.
  static std::vector<std::string> names_in(const std::string& origins, const std::optional<Identity>& inode = {});

  // `size` is what the file had. Throws Error, with cause EIO, rather than give other bytes than it had.
  void read(std::span<char> buffer, uint64_t at, uint64_t size) const;
  // As far as its attributes tell.
  bool looks_untouched() const;
  // True if all of it, and its info, are on the disk.
  bool is_whole() const;
  // True if nobody else can write to it.
  bool is_private() const;
  // False once gc has freed it, or a copy has taken its place.
  bool is_current() const;
  SharedFd descriptor() const;

  enum class Summing : uint8_t { done, unfinished, impossible };
  // Makes the checksums that are missing. A block gets one if the file looks untouched afterwards, or if the caller
  // knows that nobody can write to it before `safe_until`. Both times are of monotonic_ns().
  Summing add_sums(int64_t deadline = INT64_MAX, int64_t safe_until = 0) const;
  uint64_t bytes_without_sums() const;
  // Puts a copy in the place of the link. The checksums must be complete. False if another process is at it.
  bool make_private() const;

  // Makes it durable.
  static void save(const std::string& origins, const std::string& name);
  // After that has failed: see write_again().
  static void write_notes_again(const std::string& origins, const std::string& name) noexcept;

  struct Info {
    uint64_t inode = 0;
    uint64_t size = 0;
    uint64_t links = 0;
    uint32_t mode = 0;
    Time mtime;
    Time ctime;  // without our links
    std::string path;
  };

 private:
  bool is_untouched(int file) const;
  bool try_read(int file, std::span<char> buffer, uint64_t at, uint64_t size) const;

  const std::string path_;
  std::optional<Info> info_;  // immutable; nothing if it is damaged
  Fd sums_;                   // immutable; empty if it is missing

  mutable std::mutex mutex_;  // a leaf; guards the rest
  mutable SharedFd file_;
  mutable std::optional<Time> sound_ctime_;  // at which the file last looked untouched
};

// Takes out of a workspace file's version what our links have done to it: the count of its names, and its ctime.
void hide_links(const std::string& origins, Version& version);
// Frees each origin whose level has gone from the data store. Returns the bytes.
uint64_t free_linked_origins(const std::string& areas);

}  // namespace stage::layer
