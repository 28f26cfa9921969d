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

// One writer's own directory in the data store, made on first use and locked for as long as this object lives, which
// tells gc that files may appear in it before a record names them. Thread-safe.
class Area {
 public:
  explicit Area(const DataStore& store);
  ~Area();

  // Both add to the pack, or make a file for more than kSmallFile. A blob made with epoch 0 is frozen from the start.
  Blob pack(std::string_view bytes, uint32_t epoch = 0);
  Blob store(const Content& content);
  // Adds to a packed blob if it is the last in this pack.
  bool extend(Blob& blob, std::string_view bytes);
  // A new, empty file, which `fill` may change. It is removed again if that throws.
  std::shared_ptr<LargeFile> create_file(uint32_t epoch, const std::function<void(LargeFile&)>& fill);

  // A frozen file with the bytes of a large workspace file, which are not copied: see linked_origin.h. Null for one
  // that has to be.
  std::shared_ptr<LargeFile> link_origin(const Content& content);
  // For a stage that is being mounted: see OriginGuard::adopt_all.
  void guard_origins();

  // Keeps the last few files that were closed, since to open one again means reading its map.
  void remember(std::shared_ptr<LargeFile> file);
  // Null if it is not among those. It is no longer afterwards.
  std::shared_ptr<LargeFile> recall(const Blob& blob);

  // For a file of any area, after it has been changed.
  void note_unsynced(const Blob& file);
  // The same, with all that it lies over.
  void note_unsynced_levels(const Blob& blob);
  // For one that need not be saved after all.
  void forget_unsynced(const Blob& file);
  // A writer that was killed may have left anything unsaved.
  void note_all_unsynced();
  // Makes all that has been stored or noted durable. Once that has failed it always does: Linux reports a failed write
  // only once, and may have dropped the pages.
  void sync();

  // True for a blob of this area made since the last grow_old: nobody can count on its outlasting a power cut.
  bool is_young(const Blob& blob);
  bool has_young();
  void grow_old();

  // Gives up the lock early. Nothing may be added afterwards.
  void close();

 private:
  struct Unsynced {
    std::set<std::pair<uint32_t, uint32_t>> files;  // area and number
    std::optional<uint64_t> pack;                   // from where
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
  std::mutex sync_mutex_;       // before mutex_; guards the next two
  std::exception_ptr failure_;  // of a sync
  bool rooted_ = false;         // the directories above are durable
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

// After a sync has failed, the kernel counts the file's pages as saved though they may not be. This writes those from
// `start` on again, so that whoever syncs next learns the truth. Only for a file that is never changed in place.
void write_again(const std::string& path, uint64_t start) noexcept;

}  // namespace stage::layer
