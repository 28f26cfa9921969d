#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "data/area.h"
#include "journal/journal.h"
#include "layer/quota.h"

namespace stage::layer {

// Manages a mounted layer's use of the disk: it keeps within --max-size, makes data durable, and frees the blobs that
// no record names any more. Thread-safe.
class Space {
 public:
  // `quota` is null if there is no limit.
  Space(const DataStore& data, Area& area, Journal& journal, Quota* quota);

  bool is_limited() const { return quota_ != nullptr; }
  // Throws ENOSPC unless the stage may grow by a record and this many bytes.
  void require(uint64_t bytes = 0);
  void account(int64_t bytes);
  // Stores bytes as a frozen blob, and counts them against the limit. Throws as require() does.
  Blob pack(std::string_view bytes);
  // The limit and the room that is left, in bytes. Nothing if there is no limit.
  std::optional<std::pair<uint64_t, uint64_t>> limit_and_room() const;

  // Makes everything durable: first the data, and then the journal up to where it ended when this was called.
  void sync();
  // Syncs and then compacts the journal, since only its durable part can be compacted.
  void compact();

  // Keep a Hold while reading a blob without the layer's lock. No blob that a record named when it was taken is freed
  // while it lives.
  using Hold = std::shared_ptr<const void>;
  Hold hold() const;
  // Queues a blob to be freed. It must not be frozen, and the journal must no longer name it.
  void discard(const Blob& blob);
  // Frees the discarded blobs. Those that are not young (see Area::is_young) are freed only `with_old`, and after a
  // sync. Otherwise a power cut could bring back their records without their data, and lose the files that replaced
  // them too. False if it freed nothing, as when a reader holds a lease.
  bool sweep(bool with_old);
  bool has_garbage() const;
  // True if there is enough old garbage to be worth a sync.
  bool has_much_garbage() const;

 private:
  struct Batch {
    std::vector<Blob> blobs;
    std::weak_ptr<const void> readers;
  };

  uint64_t room() const;
  void free(const std::vector<Blob>& blobs);

  const DataStore& data_;
  Area& area_;
  Journal& journal_;
  Quota* const quota_;
  mutable std::atomic<uint64_t> journal_bytes_;  // the journal's size, as last counted against the quota

  std::mutex sweep_mutex_;  // taken before sync_mutex_
  std::mutex sync_mutex_;   // taken before mutex_
  // The freed ranges of each area's pack, from start to end. Neighbours are merged, since only whole blocks can be
  // punched out.
  std::map<uint32_t, std::map<uint64_t, uint64_t>> dead_;  // guarded by sweep_mutex_

  mutable std::mutex mutex_;  // taken before the journal's and the area's; guards the rest
  Hold hold_;
  std::vector<Blob> young_garbage_;
  std::vector<Blob> old_garbage_;
  uint64_t old_garbage_bytes_ = 0;
  std::deque<Batch> batches_;
};

}  // namespace stage::layer
