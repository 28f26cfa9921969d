#include <linux/falloc.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "data/large_file.h"

namespace stage::layer {
namespace {

constexpr uint64_t kCopyPiece = 1 << 20;
// A file is rewritten only once its overwritten bytes exceed its live bytes by this much. Less is not worth a copy.
constexpr uint64_t kLittleWaste = 8 << 20;

uint64_t bytes_of(const Level& level) {
  return level.length + level.blob.offset;
}

// True if anything was cut off.
bool cut_to(int file, uint64_t length) {
  if (static_cast<uint64_t>(stat_of(file).st_size) <= length) return false;
  check(retry_interrupted([&] { return ftruncate(file, static_cast<off_t>(length)); }), "shorten a data file");
  return true;
}

}  // namespace

void LargeFile::begin_changing() {
  {
    const std::lock_guard lock(descriptors_mutex_);
    if (!std::exchange(opens_for_writing_, true)) data_.reset();
  }
  const Level& top = layout_.levels.back();
  const SharedFd data = data_of(layout_.levels.size() - 1);
  // The shortened map is synced, or a power cut could bring back the rows that were cut off.
  if (const SharedFd map = own_map(); cut_to(map->get(), top.blob.offset)) {
    check(fdatasync(map->get()), "save the stage's data");
  }
  cut_to(data->get(), top.length);
  const auto allocated = static_cast<uint64_t>(stat_of(data->get()).st_blocks) * S_BLKSIZE;
  reserved_ = allocated > top.length + kCheckedBlock ? allocated - top.length : 0;

  std::string last_block(top.length % kCheckedBlock, '\0');
  read_data(layout_.levels.size() - 1, last_block, top.length - last_block.size());
  hasher_.emplace().add(last_block);
}

bool LargeFile::is_at_end() const {
  struct stat status {};
  return is_changeable() && lstat(map_path(areas_, layout_.blob()).c_str(), &status) == 0 &&
         static_cast<uint64_t>(status.st_size) == layout_.blob().offset;
}

bool LargeFile::is_wasteful() const {
  const uint64_t live = layout_.extents.bytes_in(layout_.levels.size() - 1);
  // Each extent may take a row for itself and one for a hole, and no copy could spare those.
  constexpr uint64_t kRowsOfAnExtent = 128;
  return bytes_of(layout_.levels.back()) > 2 * live + kRowsOfAnExtent * layout_.extents.all().size() + kLittleWaste;
}

// How many of this file's levels, from the oldest up, a new file should share rather than copy.
size_t LargeFile::levels_worth_keeping(bool is_frozen) const {
  const std::vector<Level>& levels = layout_.levels;
  size_t count = 0;
  uint64_t stored = 0;
  uint64_t live = 0;
  for (size_t level = 0; level < levels.size() - (is_frozen ? 0 : 1); ++level) {
    stored += bytes_of(levels[level]);
    live += layout_.extents.bytes_in(level);
    if (layout_.extents.bytes_in(level) > 0 && stored <= 2 * live + kLittleWaste) count = level + 1;
  }
  if (count < kMostLevels) return count;
  // There would be too many levels. The top ones are merged into the new file, down to a level that is larger than all
  // of them together. So a byte is copied only when the level that holds it at least doubles, which bounds the total
  // cost.
  uint64_t merged = layout_.extents.bytes_in(--count);
  while (count > 0 && (count > kMostLevels - 2 || layout_.extents.bytes_in(count - 1) <= merged)) {
    merged += layout_.extents.bytes_in(--count);
  }
  return count;
}

void LargeFile::take_over(const Content& old, uint64_t size, bool is_frozen,
                          const std::function<void(uint64_t)>& require) {
  const auto* large = dynamic_cast<const LargeFile*>(old.checked.get());
  const size_t kept = large != nullptr ? large->levels_worth_keeping(is_frozen) : 0;
  if (kept == 0) {
    std::vector<std::pair<uint64_t, uint64_t>> stretches;
    uint64_t bytes = 0;
    for (uint64_t at = old.next_data(0); at < size; at = old.next_data(stretches.back().second)) {
      stretches.emplace_back(at, std::clamp(old.next_hole(at), at + 1, size));
      bytes += stretches.back().second - at;
    }
    require(bytes);
    for (const auto& [start, end] : stretches) copy_from(old, start, end);
    if (layout_.blob().size != size) clear(0, 0, size);
    return;
  }

  const Layout& wanted = large->layout_;
  uint64_t copied = 0;
  for (size_t level = kept; level < wanted.levels.size(); ++level) copied += wanted.extents.bytes_in(level);
  require(std::min(copied, size));
  const Blob own = layout_.blob();
  layout_ = kept == wanted.levels.size() ? wanted : read_layout(areas_, wanted.levels[kept - 1].blob);
  const Blob earlier = layout_.blob();
  layout_.add_level(own);
  record(MapRow().over(earlier).size(size));
  if (kept == wanted.levels.size()) return;
  uint64_t reached = 0;
  const auto clear_up_to = [&](uint64_t end) {
    if (layout_.extents.bytes_between(reached, end) > 0) clear(reached, end - reached, size);
  };
  for (const auto& [start, extent] : wanted.extents.all()) {
    if (start >= size) break;
    clear_up_to(start);
    reached = std::min(size, start + extent.length);
    if (extent.level >= kept) copy_from(old, start, reached);
  }
  clear_up_to(size);
}

void LargeFile::stand_for(const std::string& origin, const Content& content) {
  record(MapRow().origin(origin, content.size));
  MapRow stretches;
  for (uint64_t at = content.next_data(0); at < content.size;) {
    const uint64_t end = std::max(content.next_hole(at), at + 1);
    stretches.borrowed(at, end - at);
    at = content.next_data(end);
  }
  record(stretches);
}

void LargeFile::copy_from(const Content& old, uint64_t start, uint64_t end) {
  std::string buffer(std::min(end - start, kCopyPiece), '\0');
  // A whole plain file may be copied by reflink. The copy is then read back to compute its checksums.
  const bool is_copied = !old.checked && start == 0 && end == old.size && end > kCopyPiece;
  const SharedFd data = data_of(layout_.levels.size() - 1);
  const Content source = is_copied ? Content{data, 0, old.copy_to(data->get())} : old;
  for (uint64_t at = start; at < end;) {
    const size_t count = source.read({buffer.data(), std::min<uint64_t>(buffer.size(), end - at)}, at);
    if (count == 0) break;
    is_copied ? record_data({buffer.data(), count}, at) : write({buffer.data(), count}, at);
    at += count;
  }
}

void LargeFile::write(std::string_view bytes, uint64_t at) {
  if (bytes.empty()) return;
  const SharedFd data = data_of(layout_.levels.size() - 1);
  const uint64_t length = layout_.levels.back().length;
  try {
    write_at(data->get(), bytes, length);
    record_data(bytes, at);
  } catch (...) {
    // On a full disk, the part that was written would take the last of the room.
    if (reserved_ == 0 && ftruncate(data->get(), static_cast<off_t>(length)) != 0) hasher_.reset();
    throw;
  }
  reserved_ -= std::min<uint64_t>(reserved_, bytes.size());
}

void LargeFile::record_data(std::string_view bytes, uint64_t at) {
  thread_local std::vector<uint64_t> checksums;
  checksums.clear();
  uint64_t used = layout_.levels.back().length % kCheckedBlock;
  for (std::string_view rest = bytes; !rest.empty(); used = 0) {
    const std::string_view part = rest.substr(0, kCheckedBlock - used);
    rest.remove_prefix(part.size());
    if (part.size() == kCheckedBlock) {
      checksums.push_back(hash64(part));
      continue;
    }
    if (used == 0) hasher_->reset();
    hasher_->add(part);
    checksums.push_back(hasher_->checksum());
  }
  record(MapRow().data(at, bytes.size(), checksums));
}

void LargeFile::record(const MapRow& row) {
  try {
    write_at(own_map()->get(), row.bytes_after(layout_.blob()), layout_.blob().offset);
  } catch (...) {
    hasher_.reset();  // The hasher has seen bytes that the file lacks, and half a row may have been written.
    throw;
  }
  const std::unique_lock lock(mutex_);
  layout_.apply(row.changes());
}

void LargeFile::clear(uint64_t at, uint64_t length, uint64_t size) {
  record(length == 0 ? MapRow().size(size) : MapRow().hole(at, length).size(size));
}

void LargeFile::reserve(uint64_t at, uint64_t length) {
  const Extents& extents = layout_.extents;
  const uint64_t all_holes = std::max(layout_.blob().size, at + length) - extents.bytes();
  const uint64_t wanted = std::min(reserved_ + length - extents.bytes_between(at, at + length), all_holes);
  if (wanted <= reserved_) return;
  const SharedFd data = data_of(layout_.levels.size() - 1);
  const auto end = static_cast<off_t>(layout_.levels.back().length);
  const auto call = [&] { return fallocate(data->get(), FALLOC_FL_KEEP_SIZE, end, static_cast<off_t>(wanted)); };
  if (retry_interrupted(call) == 0) {
    reserved_ = wanted;
    return;
  }
  const int reason = errno;
  if (reserved_ == 0) check(ftruncate(data->get(), end), "give back room in a data file");
  throw Errno(reason);
}

}  // namespace stage::layer
