#include "layer/space.h"

#include <unistd.h>

#include "base/error.h"
#include "data/file_map.h"

namespace stage::layer {
namespace {

constexpr uint64_t kBlock = 4096;
constexpr uint64_t kMuchGarbage = 8 << 20;

uint64_t stored_bytes_of(const DataStore& data, const Blob& blob) {
  if (!blob.is_file()) return blob.size;
  uint64_t bytes = 0;
  for (const std::string& path : data.paths_of(blob)) {
    if (struct stat status{}; lstat(path.c_str(), &status) == 0) bytes += status.st_blocks * S_BLKSIZE;
  }
  return bytes;
}

// Adds a range to a set of ranges, merges it with its neighbours, and returns the start of the merged one.
uint64_t merge_into(std::map<uint64_t, uint64_t>& ranges, uint64_t start, uint64_t end) {
  if (const auto next = ranges.find(end); next != ranges.end()) end = ranges.extract(next).mapped();
  auto previous = ranges.lower_bound(start);
  if (previous != ranges.begin() && (--previous)->second == start) start = previous->first;
  ranges[start] = end;
  return start;
}

}  // namespace

Space::Space(const DataStore& data, Area& area, Journal& journal, Quota* quota)
    : data_(data),
      area_(area),
      journal_(journal),
      quota_(quota),
      journal_bytes_(journal.size()),
      hold_(std::make_shared<char>()) {}

uint64_t Space::room() const {
  const uint64_t journal = journal_.size();
  quota_->account(static_cast<int64_t>(journal - journal_bytes_.exchange(journal)));
  return quota_->room();
}

void Space::require(uint64_t bytes) {
  journal_.require_room();
  if (quota_ != nullptr && room() < std::max<uint64_t>(bytes, 1)) throw Errno(ENOSPC);
}

void Space::account(int64_t bytes) {
  if (quota_ != nullptr) quota_->account(bytes);
}

Blob Space::pack(std::string_view bytes) {
  require(bytes.size());
  const Blob blob = area_.pack(bytes);
  account(static_cast<int64_t>(bytes.size()));
  return blob;
}

std::optional<std::pair<uint64_t, uint64_t>> Space::limit_and_room() const {
  return quota_ != nullptr ? std::optional(std::pair(quota_->limit(), room())) : std::nullopt;
}

void Space::sync() {
  const std::lock_guard one_at_a_time(sync_mutex_);
  // A power cut may take the journal back to this position, so every blob that it names there must count as old.
  std::unique_lock lock(mutex_);
  const uint64_t position = journal_.position();
  area_.grow_old();
  lock.unlock();
  area_.sync();
  journal_.sync(position);
}

void Space::compact() {
  sync();
  journal_.compact();
  if (quota_ != nullptr) room();
}

Space::Hold Space::hold() const {
  const std::lock_guard lock(mutex_);
  return hold_;
}

void Space::discard(const Blob& blob) {
  const uint64_t bytes = stored_bytes_of(data_, blob);
  const std::lock_guard lock(mutex_);
  const bool young = area_.is_young(blob);
  account(-static_cast<int64_t>(bytes));
  if (young && blob.is_file()) area_.forget_unsynced(blob);
  (young ? young_garbage_ : old_garbage_).push_back(blob);
  if (!young) old_garbage_bytes_ += bytes + kBlock;
}

bool Space::has_garbage() const {
  const std::lock_guard lock(mutex_);
  return !young_garbage_.empty() || !old_garbage_.empty() || !batches_.empty();
}

bool Space::has_much_garbage() const {
  const std::lock_guard lock(mutex_);
  return old_garbage_bytes_ >= kMuchGarbage;
}

bool Space::sweep(bool with_old) {
  const std::lock_guard one_at_a_time(sweep_mutex_);
  std::unique_lock lock(mutex_);
  Batch batch{std::exchange(young_garbage_, {})};
  if (const size_t count = with_old ? old_garbage_.size() : 0; count > 0) {
    old_garbage_bytes_ = 0;
    lock.unlock();
    sync();
    lock.lock();
    const auto synced = old_garbage_.begin() + static_cast<ptrdiff_t>(count);
    batch.blobs.insert(batch.blobs.end(), old_garbage_.begin(), synced);
    old_garbage_.erase(old_garbage_.begin(), synced);
  }
  if (!batch.blobs.empty()) {
    batch.readers = std::exchange(hold_, std::make_shared<char>());
    batches_.push_back(std::move(batch));
  }
  if (batches_.empty()) return false;
  lock.unlock();

  const Fd lease = data_.try_exclusive_lease();
  if (!lease) return false;
  std::vector<Blob> blobs;
  lock.lock();
  for (; !batches_.empty() && batches_.front().readers.expired(); batches_.pop_front()) {
    blobs.insert(blobs.end(), batches_.front().blobs.begin(), batches_.front().blobs.end());
  }
  lock.unlock();
  free(blobs);
  return !blobs.empty();
}

void Space::free(const std::vector<Blob>& blobs) {
  std::map<uint32_t, std::set<uint64_t>> grown;
  for (const Blob& blob : blobs) {
    if (blob.is_packed()) {
      grown[blob.area].insert(merge_into(dead_[blob.area], blob.offset, blob.offset + blob.size));
      continue;
    }
    for (const std::string& path : data_.paths_of(blob)) {
      if (unlink(path.c_str()) != 0 && errno != ENOENT) throw_system_error("remove", path);
    }
  }
  for (const auto& [area, starts] : grown) {
    const Fd pack = try_open_at(AT_FDCWD, data_.path_of({area}), O_WRONLY);
    if (!pack) continue;  // gc has already removed the area.
    for (const uint64_t start : starts) {
      const auto range = dead_[area].find(start);
      if (range == dead_[area].end()) continue;  // It has since been merged with the range before it.
      const auto first = static_cast<off_t>((start + kBlock - 1) / kBlock * kBlock);
      const auto last = static_cast<off_t>(range->second / kBlock * kBlock);
      if (first >= last || fallocate(pack.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, first, last - first) == 0)
        continue;
      if (errno != EOPNOTSUPP && errno != ENOSPC) throw_system_error("free part of a pack");
    }
  }
}

}  // namespace stage::layer
