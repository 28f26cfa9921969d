#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "data/blob_reader.h"
#include "data/ignore_tree.h"
#include "data/manifest.h"
#include "store/stage.h"

namespace stage::layer {

// Where the bases of a workspace are stored, and the parts of one.
std::string bases_directory(const store::Stage& stage);
std::string base_directory(const store::Stage& stage, uint32_t id);
std::string manifest_path(const store::Stage& stage, uint32_t id, store::Volume volume);
// The stored files of a volume, each under its path.
std::string stored_files_directory(const store::Stage& stage, uint32_t id, store::Volume volume);
// A bare repository that only names a hash, in which git can read any directory of objects.
std::string reading_repository(const store::Stage& stage, uint32_t id, bool uses_sha256);

// One volume of a pinned base: what it shows, and where the bytes are. No gc frees it while it is open. Thread-safe.
class PinnedBase {
 public:
  // Throws Error, with cause EIO if it is missing or damaged.
  PinnedBase(const store::Stage& stage, store::Volume volume, uint32_t id);

  uint32_t id() const { return id_; }
  const BaseInfo& info() const { return manifest_.info(); }
  const Manifest& manifest() const { return manifest_; }
  // An O_PATH descriptor of a directory in which nothing happens.
  const std::shared_ptr<const Fd>& quiet_directory() const { return quiet_; }

  // True if the view shows the workspace's entry at a path that the manifest lacks: an ignored one.
  bool shows_live(std::string_view path, bool is_directory) const;
  // Such an entry, as the view shows it.
  Version as_shown(Version live) const;

  // The real place of a git directory, or of anything in one. Nothing for any other path.
  std::optional<std::string> place_in_git(std::string_view path) const;
  std::string stored_path(std::string_view path, const PinnedEntry& entry) const;
  // A regular file's bytes, without the workspace. Throws Error, with cause EIO, if they are lost.
  Fd open_source(std::string_view path, const PinnedEntry& entry) const;

 private:
  bool is_sound(const std::string& place, int file, const PinnedEntry& entry) const;

  const store::Stage stage_;
  const store::Volume volume_;
  const uint32_t id_;
  std::vector<Fd> locks_;
  const Manifest manifest_;
  std::shared_ptr<const Fd> quiet_;
  IgnoreTree ignored_;
  mutable std::deque<BlobReader> blobs_;  // one for each repository
  mutable std::mutex mutex_;              // a leaf
  mutable StringMap<Time> sound_files_;   // guarded by mutex_; the ctime of each large one when it was checked
};

// True if two entries at one path are known, without reading them, to hold the same and have the same mode.
bool is_same_content(const PinnedEntry& one, const PinnedEntry& other);

}  // namespace stage::layer
