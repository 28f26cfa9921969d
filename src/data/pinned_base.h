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

// Where the pinned bases of a workspace are stored, and where the parts of one base are.
std::string bases_directory(const store::Stage& stage);
std::string base_directory(const store::Stage& stage, uint32_t id);
std::string manifest_path(const store::Stage& stage, uint32_t id, store::Volume volume);
// The stored files of a volume, each under its path.
std::string stored_files_directory(const store::Stage& stage, uint32_t id, store::Volume volume);
// An empty bare repository that only sets the hash algorithm, so that git can be run on any directory of objects.
std::string reading_repository(const store::Stage& stage, uint32_t id, bool uses_sha256);

// One volume of a pinned base: what it shows, and where the bytes are. No gc frees it while it is open. Thread-safe.
class PinnedBase {
 public:
  // Throws Error, with cause EIO if it is missing or damaged.
  PinnedBase(const store::Stage& stage, store::Volume volume, uint32_t id);

  uint32_t id() const { return id_; }
  const BaseInfo& info() const { return manifest_.info(); }
  const Manifest& manifest() const { return manifest_; }
  // An O_PATH descriptor of a directory that never changes. The layer watches it in place of a pinned directory that
  // the workspace no longer has.
  const std::shared_ptr<const Fd>& quiet_directory() const { return quiet_; }

  // True if the view shows the live workspace's entry at this path, as it does for ignored files that the manifest
  // lacks.
  bool shows_live(std::string_view path, bool is_directory) const;
  // The version that the view shows for such a live entry.
  Version as_shown(Version live) const;

  // Where a pinned git directory, or anything in one, is stored on the host. Nothing for any other path.
  std::optional<std::string> place_in_git(std::string_view path) const;
  std::string stored_path(std::string_view path, const PinnedEntry& entry) const;
  // Opens a regular file's bytes from git or from the stored copy, never from the workspace. Throws Error, with cause
  // EIO, if they are lost.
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
  mutable StringMap<Time> sound_files_;  // guarded by mutex_; for each large file that passed its check, its ctime then
};

// True if two entries for one path are known, without reading them, to have the same contents and mode.
bool is_same_content(const PinnedEntry& one, const PinnedEntry& other);

}  // namespace stage::layer
