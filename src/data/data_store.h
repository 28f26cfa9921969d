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
  // The data store that holds the blobs of the journal at this path.
  static DataStore of_journal(const std::string& journal);

  // Takes a shared lock on the store, the *lease*. No data is deleted while anyone holds it, since deleting needs the
  // exclusive lease.
  Fd lease() const;
  // Returns an empty Fd if anyone else holds a lease.
  Fd try_exclusive_lease() const;

  std::string areas_directory() const { return directory_ + "/data"; }
  std::string kept_directory() const { return directory_ + "/kept"; }
  std::string area_path(uint32_t area) const;
  std::string path_of(const Blob& blob) const;
  // For a blob that is not packed: the path of its data file, and then that of its map if it has one.
  std::vector<std::string> paths_of(const Blob& blob) const;
  std::string kept_path(const Identity& identity) const;
  std::string standby_path(const Identity& identity) const { return kept_path(identity) + ".standby"; }
  static std::string sums_path(const std::string& kept_path) { return kept_path + ".sums"; }
  // Records the checksum of a copy. Call it before the copy is renamed to `kept_path`.
  static void add_sum(const std::string& kept_path, const Content& copy);
  // Throws Error, with cause EIO, if a copy has been kept and is now damaged or missing.
  void check_kept(const Identity& identity) const;

  // Throws Error, with cause EIO, if the data is missing or too short. Other damage shows when it is read.
  Content open(const Blob& blob) const;
  // Like open(), but makes no system call. Returns nothing unless the blob is empty, or lies in a part of a pack that
  // open() has seen already.
  std::optional<Content> open_if_cached(const Blob& blob) const;
  // False if something other than a stage has written to a large blob's files, or a read has found them damaged. This
  // compares only times, so true does not prove that the data is intact.
  bool looks_untouched(const Blob& blob) const;
  // Makes all data durable, whoever wrote it.
  void sync_everything() const;

  struct Borrowed {
    Content content;
    Version version;
  };
  // Opens the bytes that a record borrows. They are in the first of these that exists:
  //  1. the same inode at the origin's path;
  //  2. the copy that an apply kept before it took the file away;
  //  3. the same inode at a path to which an apply has renamed it;
  //  4. another file at the origin's path, as after an editor's save;
  //  5. the standby copy.
  // Returns nothing if none does. Throws Error, with cause EIO, for a damaged copy.
  std::optional<Borrowed> open(const Origin& origin, const Workspace& workspace) const;
  // These choose in the same order, for an origin of any type. Any directory at the origin's path counts as the same
  // directory.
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
    uint64_t size = 0;  // at the last fstat(); the pack may have grown since
  };

  std::string directory_;  // immutable

  mutable std::mutex mutex_;                          // a leaf
  mutable std::unordered_map<uint32_t, Pack> packs_;  // guarded by mutex_; bounded
  // Guarded by mutex_; for each large copy that passed its check, its ctime then.
  mutable StringMap<Time> sound_copies_;
  mutable std::shared_ptr<const RenamedOrigins> renamed_;  // guarded by mutex_, as is the next
  // The inode number and ctime of the file that renamed_ was read from.
  mutable std::pair<uint64_t, Time> renamed_stamp_;
};

}  // namespace stage::layer
