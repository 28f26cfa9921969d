#pragma once

#include <deque>
#include <mutex>
#include <set>
#include <string_view>

#include "data/checksum.h"
#include "data/data_store.h"

namespace stage::layer {

class LargeFile;
class OriginGuard;

// Files up to this size are packed, and are given to the kernel when they are opened.
constexpr uint64_t kSmallFile = 128 << 10;

// One writer's own directory in the data store. It is made on first use, and locked for as long as this object lives.
// The lock tells gc to leave the directory alone, since a file appears there before any record names it. Thread-safe.
class Area {
 public:
  explicit Area(const DataStore& store);
  ~Area();

  // Both store bytes as a new blob: in the pack, or in a file of their own if there are more than kSmallFile. A blob
  // with epoch 0 is frozen from the start.
  Blob pack(std::string_view bytes, uint32_t epoch = 0);
  Blob store(const Content& content);
  // Appends to a packed blob. False, with nothing written, unless it is the last blob in this area's pack.
  bool extend(Blob& blob, std::string_view bytes);
  // Makes a new, empty file and lets `fill` write to it. The file is removed again if `fill` throws.
  std::shared_ptr<LargeFile> create_file(uint32_t epoch, const std::function<void(LargeFile&)>& fill);

  // Makes a frozen file that has the bytes of a large workspace file without copying them (see linked_origin.h). Null
  // if the file cannot be linked, and has to be copied.
  std::shared_ptr<LargeFile> link_origin(const Content& content);
  // Call this when a stage is mounted: see OriginGuard::adopt_all.
  void guard_origins();

  // Caches the last few files that were closed, since opening one again means reading its whole map.
  void remember(std::shared_ptr<LargeFile> file);
  // Takes a file out of that cache. Null if it is not there.
  std::shared_ptr<LargeFile> recall(const Blob& blob);

  // Makes the next sync() include a data file that has been changed. It may be in any area.
  void note_unsynced(const Blob& file);
  // The same, and includes the linked origin that the file is based on, if it has one.
  void note_unsynced_levels(const Blob& blob);
  // Leaves a data file out of the next sync(), because it has been discarded.
  void forget_unsynced(const Blob& file);
  // Makes the next sync() cover the whole file system, since a writer that was killed may have left any file unsynced.
  void note_all_unsynced();
  // Makes all that has been stored or noted durable. After one failure, every later call fails too: Linux reports a
  // failed write only once, and may have dropped the pages.
  void sync();

  // True for a blob that this area made since the last grow_old(). No sync has covered such a *young* blob, so once it
  // is unused it can be freed without syncing first.
  bool is_young(const Blob& blob);
  bool has_young();
  void grow_old();

  // Gives up the lock early. Nothing may be added afterwards.
  void close();

 private:
  struct Unsynced {
    std::set<std::pair<uint32_t, uint32_t>> files;  // area and number
    std::optional<uint64_t> pack;                   // the offset at which the pack's unsynced part starts
    std::set<std::string> origins;
    bool names = false;
    bool all = false;
  };

  void open_directory(const std::lock_guard<std::mutex>& lock);
  void append(const std::lock_guard<std::mutex>& lock, std::string_view bytes);
  std::vector<std::string> paths_of(const Unsynced& unsynced) const;
  void save(const Unsynced& unsynced);

  const DataStore& store_;
  const std::unique_ptr<OriginGuard> guard_;
  std::mutex sync_mutex_;       // taken before mutex_; guards the next two
  std::exception_ptr failure_;  // why a sync failed
  bool rooted_ = false;         // the directories above the area have been synced
  std::mutex mutex_;            // guards the rest
  uint32_t id_ = 0;
  Fd directory_;
  Fd pack_;
  uint64_t pack_size_ = 0;
  Hasher last_packed_;
  uint32_t last_file_ = 0;
  uint64_t old_pack_size_ = 0;
  uint32_t last_old_file_ = 0;
  Unsynced unsynced_;
  std::deque<std::shared_ptr<LargeFile>> remembered_;
};

// After a failed sync, the kernel marks the file's pages clean although they may not be on the disk, and the next sync
// would report success. This writes the bytes from `start` on again, so that the next sync really tries. The file must
// be one that is never changed in place.
void write_again(const std::string& path, uint64_t start) noexcept;

}  // namespace stage::layer
