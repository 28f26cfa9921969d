#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "data/content.h"

namespace stage::layer {

class RenamedOrigins;

// The file data of all stages of one workspace: areas of blobs, and kept origins. Thread-safe.
//   data/AREA/0     the pack: small files, end to end       data/AREA/N, N.map   a larger file
//   kept/IDENTITY   the bytes of a workspace file that apply or undo took away while a record borrowed them
//   kept/IDENTITY.sums   the fingerprint of each copy that has had that name; format 1 made none
//   kept/IDENTITY.standby, kept/renamed   see layer/standbys.h and renamed_origins.h
class DataStore {
 public:
  explicit DataStore(const store::Stage& stage);
  // The one that a journal's blobs are in.
  static DataStore of_journal(const std::string& journal);

  // While any shared lease is held nothing is deleted; deleting takes the exclusive one.
  Fd lease() const;
  // Empty if another lease is held.
  Fd try_exclusive_lease() const;

  std::string areas_directory() const { return directory_ + "/data"; }
  std::string kept_directory() const { return directory_ + "/kept"; }
  std::string area_path(uint32_t area) const;
  std::string path_of(const Blob& blob) const;
  // Of a blob that is a file: that, and then its map if it has one.
  std::vector<std::string> paths_of(const Blob& blob) const;
  std::string kept_path(const Identity& identity) const;
  std::string standby_path(const Identity& identity) const { return kept_path(identity) + ".standby"; }
  static std::string sums_path(const std::string& kept_path) { return kept_path + ".sums"; }
  // Before a copy with these bytes takes that path.
  static void add_sum(const std::string& kept_path, const Content& copy);
  // Throws Error, with cause EIO, if a copy has been kept and is now damaged or missing.
  void check_kept(const Identity& identity) const;

  // Throws Error, with cause EIO, if the data is missing or too short. Other damage shows when it is read.
  Content open(const Blob& blob) const;
  // False if something other than a stage has written to a large blob's files, or a read has found them damaged. It
  // reads no data, and so cannot vouch for it.
  bool looks_untouched(const Blob& blob) const;
  // Makes all data durable, whoever wrote it.
  void sync_everything() const;

  struct Borrowed {
    Content content;
    Version version;
  };
  // The bytes that a record borrows: the same inode in the workspace, else the kept copy, else that inode where an
  // apply has renamed it to, else the file that has taken its path, as after an editor's save, else the standby copy.
  // Nothing if the origin is lost. Throws Error, with cause EIO, for a damaged copy.
  std::optional<Borrowed> open(const Origin& origin, const Workspace& workspace) const;
  // The same choice, for an origin of any type. A directory is known by its path alone.
  std::optional<Version> stat(const Origin& origin, const Workspace& workspace) const;
  std::optional<Version> stat_without_standby(const Origin& origin, const Workspace& workspace) const;
  Xattrs xattrs(const Origin& origin, const Workspace& workspace) const;

 private:
  explicit DataStore(std::string directory) : directory_(std::move(directory)) {}

  std::optional<Content> open_kept(const Identity& identity) const;
  std::optional<Content> open_copy(const std::string& path) const;
  // Where the workspace has that inode now, if an apply has renamed it.
  std::optional<std::string> renamed_path(const Identity& identity, const Workspace& workspace) const;
  void check_sum(const std::string& path, const Content& copy) const;

  struct Pack {
    SharedFd fd;
    uint64_t size = 0;  // when last asked
  };

  std::string directory_;  // immutable

  mutable std::mutex mutex_;                          // a leaf
  mutable std::unordered_map<uint32_t, Pack> packs_;  // guarded by mutex_; bounded
  mutable StringMap<Time> sound_copies_;  // guarded by mutex_; the ctime of each large one when it was checked
  mutable std::shared_ptr<const RenamedOrigins> renamed_;  // guarded by mutex_, as is the next
  mutable std::pair<uint64_t, Time> renamed_stamp_;        // the inode number and ctime of its file
};

}  // namespace stage::layer
