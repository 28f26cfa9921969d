#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "data/area.h"
#include "journal/journal.h"
#include "layer/quota.h"

namespace stage::layer {

// What a mounted layer does with the disk: keeping within --max-size, making data durable, and giving back the space
// of blobs that nothing names. Thread-safe.
class Space {
 public:
  // `quota` is null if there is no limit.
  Space(const DataStore& data, Area& area, Journal& journal, Quota* quota);

  bool is_limited() const { return quota_ != nullptr; }
  // Throws ENOSPC unless the stage may grow by a record and this many bytes.
  void require(uint64_t bytes = 0);
  void account(int64_t bytes);
  // In bytes, if there is a limit.
  std::optional<std::pair<uint64_t, uint64_t>> limit_and_room() const;

  // Makes everything durable: the data, and then the journal as far as it had come before.
  void sync();
  // Compacts the journal, of which only what is durable can be.
  void compact();

  // Held while a blob is read without Layer's lock: no blob that was named when it was taken is freed meanwhile.
  using Hold = std::shared_ptr<const void>;
  Hold hold() const;
  // For a blob that is not frozen, once the journal no longer names it.
  void discard(const Blob& blob);
  // Frees what was discarded. Old blobs go only `with_old`, after a sync: otherwise a power cut could bring back a
  // record without its data, or leave neither a file nor the one that replaced it. False if it freed nothing, as when a
  // reader has a lease.
  bool sweep(bool with_old);
  bool has_garbage() const;
  // Enough of the old kind that it is worth a sync.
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
  mutable std::atomic<uint64_t> journal_bytes_;  // as the quota knows them

  std::mutex sweep_mutex_;  // before sync_mutex_
  std::mutex sync_mutex_;   // before mutex_
  // The dead stretches of each area's pack, start to end, merged so that they come to cover whole blocks.
  std::map<uint32_t, std::map<uint64_t, uint64_t>> dead_;  // guarded by sweep_mutex_

  mutable std::mutex mutex_;  // before the journal's and the area's; guards the rest
  Hold hold_;
  std::vector<Blob> young_garbage_;
  std::vector<Blob> old_garbage_;
  uint64_t old_garbage_bytes_ = 0;
  std::deque<Batch> batches_;
};

}  // namespace stage::layer
