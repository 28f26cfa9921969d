#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/content.h"

// A large workspace file is not copied when the stage first writes to it. It becomes the lowest level of the stage's
// file instead (see file_map.h). A reflink in the state directory, or else a hard link, keeps its bytes when the user
// deletes or replaces it.
//
//   origins/INODE-BIRTH/AREA-N        the link, for the level data/AREA/N; or a copy of our own in its place
//   origins/INODE-BIRTH/AREA-N.info   what the file was like when it was linked
//   origins/INODE-BIRTH/AREA-N.sums   a checksum for each block, made later; 0 for one that has none yet
//   origins/INODE-BIRTH/ctime         the ctime that the file would have without our links
//
// An edit in place would change a hard link's bytes too. origin_guard.h prevents that while a stage is mounted.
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

  // Links `file` as the origin of `level`, and returns the link's name. If no link can be made it returns nothing, and
  // the workspace's file is unchanged. Without `may_link`, only a reflink is tried.
  static std::optional<std::string> make(const std::string& origins, const Blob& level, int file, bool may_link);
  // The names of the links to one inode, or of all links.
  static std::vector<std::string> names_in(const std::string& origins, const std::optional<Identity>& inode = {});

  // Reads the bytes that the file had when it was linked; `size` is its size then. Throws Error, with cause EIO, if
  // they have changed.
  void read(std::span<char> buffer, uint64_t at, uint64_t size) const;
  // True if the file's size and times show no sign of an edit since it was linked.
  bool looks_untouched() const;
  // True if all of it, and its info, are on the disk.
  bool is_whole() const;
  // True for a reflink or a copy, which no edit in the workspace can reach.
  bool is_private() const;
  // False once gc has freed it, or a copy has taken its place.
  bool is_current() const;
  SharedFd descriptor() const;

  enum class Summing : uint8_t { done, unfinished, impossible };
  // Computes the missing checksums until `deadline`. A block's checksum is stored only if the file still looks
  // untouched after the block was read, or if it is not yet `safe_until`, before which the caller knows that nobody can
  // write. Both times are of monotonic_ns().
  Summing add_sums(int64_t deadline = INT64_MAX, int64_t safe_until = 0) const;
  uint64_t bytes_without_sums() const;
  // Replaces the hard link with a copy. The checksums must be complete. False if another process is already doing so.
  bool make_private() const;

  // Makes the named link and the small files beside it durable.
  static void save(const std::string& origins, const std::string& name);
  // Call this after save() has failed: see write_again().
  static void write_notes_again(const std::string& origins, const std::string& name) noexcept;

  struct Info {
    uint64_t inode = 0;
    uint64_t size = 0;
    uint64_t links = 0;
    uint32_t mode = 0;
    Time mtime;
    Time ctime;  // as it would be if we had made no link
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

// Corrects a workspace file's link count and ctime to what they would be without our links, so that no stage mistakes a
// link for an edit.
void hide_links(const std::string& origins, Version& version);
// Removes each link whose level is no longer in the data store. Returns the number of bytes freed.
uint64_t free_linked_origins(const std::string& areas);

}  // namespace stage::layer
