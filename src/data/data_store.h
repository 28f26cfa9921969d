#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "data/workspace.h"

namespace stage::layer {

// A file's bytes, wherever they are: `size` of them at `offset` of `fd`. Without bytes there may be no descriptor.
struct Content {
  SharedFd fd;
  uint64_t offset = 0;
  uint64_t size = 0;

  // Each stops early if the file has shrunk.
  size_t read(std::span<char> buffer, uint64_t at) const;
  std::string read_all() const;
  Digest digest() const;
  // Into an empty file; returns the count.
  uint64_t copy_to(int file) const;
};

// The file data of all stages of one workspace: areas of blobs, and kept origins. Thread-safe.
//   data/AREA/0     the pack: small files, end to end       data/AREA/N   a larger file
//   kept/IDENTITY   the bytes of a workspace file that apply or undo took away while a record borrowed them
class DataStore {
 public:
  explicit DataStore(const store::Stage& stage);

  // While any shared lease is held nothing is deleted; deleting takes the exclusive one.
  Fd lease() const;
  // Empty if another lease is held.
  Fd try_exclusive_lease() const;

  std::string areas_directory() const { return directory_ + "/data"; }
  std::string kept_directory() const { return directory_ + "/kept"; }
  std::string area_path(uint32_t area) const;
  std::string path_of(const Blob& blob) const;
  std::string kept_path(const Identity& identity) const;

  // Throws Error, with cause EIO, if the data is missing or a pack is too short.
  Content open(const Blob& blob) const;

  struct Borrowed {
    Content content;
    Version version;
  };
  // The bytes that a record borrows: the same inode in the workspace, else the kept copy, else the file that has taken
  // its path, as after an editor's save. Nothing if the origin is lost.
  std::optional<Borrowed> open(const Origin& origin, const Workspace& workspace) const;
  // The same choice, for an origin of any type. A directory is known by its path alone.
  std::optional<Version> stat(const Origin& origin, const Workspace& workspace) const;
  Xattrs xattrs(const Origin& origin, const Workspace& workspace) const;

 private:
  struct Pack {
    SharedFd fd;
    uint64_t size = 0;  // when last asked
  };

  std::string directory_;  // immutable

  mutable std::mutex mutex_;                          // a leaf
  mutable std::unordered_map<uint32_t, Pack> packs_;  // guarded by mutex_; bounded
};

// One writer's own directory in the data store, made on first use and locked for as long as this object lives, which
// tells gc that files may appear in it before a record names them. Thread-safe.
class Area {
 public:
  explicit Area(const DataStore& store) : store_(store) {}

  // Adds to the pack. A blob made with epoch 0 is frozen from the start.
  Blob pack(std::string_view bytes, uint32_t epoch = 0);
  // Adds to a packed blob if it is the last in this pack.
  bool extend(Blob& blob, std::string_view bytes);
  // A new, empty file, open for reading and writing.
  std::pair<Blob, SharedFd> create_file(uint32_t epoch = 0);
  // Makes the pack and the names of the files durable, but not their bytes.
  void sync();

  // True for a blob of this area made since the last sync or grow_old: nobody can count on its outlasting a power cut.
  bool is_young(const Blob& blob);
  bool has_young();
  void grow_old();

  // Gives up the lock early. Nothing may be added afterwards.
  void close() { directory_.reset(); }

 private:
  void open_directory(const std::lock_guard<std::mutex>& lock);
  void append(const std::lock_guard<std::mutex>& lock, std::string_view bytes);

  const DataStore& store_;
  std::mutex sync_mutex_;  // before mutex_
  std::mutex mutex_;       // guards the rest
  uint32_t id_ = 0;
  Fd directory_;
  Fd pack_;
  uint64_t pack_size_ = 0;
  uint32_t last_file_ = 0;
  uint64_t old_pack_size_ = 0;
  uint32_t last_old_file_ = 0;
  bool pack_dirty_ = false;
  bool names_dirty_ = false;
  bool rooted_ = false;  // the directories above are durable
};

}  // namespace stage::layer
