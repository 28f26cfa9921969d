#include "data/large_file.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "data/linked_origin.h"

namespace stage::layer {
namespace {

// SEEK_HOLE and st_blocks are reported in units of this size, as on ext4.
constexpr uint64_t kPage = 4096;

uint64_t page_start(uint64_t offset) {
  return offset / kPage * kPage;
}

uint64_t page_end(uint64_t offset) {
  return page_start(offset + kPage - 1);
}

SharedFd open_part(const std::string& path, bool writes) {
  Fd fd = try_open_at(AT_FDCWD, path, (writes ? O_RDWR : O_RDONLY) | O_NOFOLLOW);
  if (!fd && errno == ENOENT) throw_damaged_data(path, "missing");
  if (!fd) throw_system_error("open", path);
  return std::make_shared<const Fd>(std::move(fd));
}

}  // namespace

LargeFile::LargeFile(std::string areas, const Blob& blob)
    : areas_(std::move(areas)), layout_(read_layout(areas_, blob)) {}

LargeFile::LargeFile(std::string areas, const Blob& blob, Fd data, Fd map)
    : areas_(std::move(areas)),
      hasher_(std::in_place),
      data_(std::make_shared<const Fd>(std::move(data))),
      map_(std::make_shared<const Fd>(std::move(map))),
      opens_for_writing_(true) {
  layout_.add_level(blob);
}

Blob LargeFile::blob() const {
  const std::shared_lock lock(mutex_);
  return layout_.blob();
}

uint64_t LargeFile::blocks() const {
  const std::shared_lock lock(mutex_);
  const Extents& extents = layout_.extents;
  const uint64_t partly_used = extents.all().empty() ? 0 : (extents.all().size() - 1) * kPage;
  return page_end(std::min(layout_.blob().size, extents.bytes() + partly_used) + reserved_) / S_BLKSIZE;
}

uint64_t LargeFile::stored_bytes() const {
  const std::shared_lock lock(mutex_);
  return page_end(layout_.levels.back().length) + page_end(layout_.blob().offset);
}

std::shared_ptr<const void> LargeFile::release_descriptors() const {
  using Descriptors = std::array<std::shared_ptr<const void>, 4>;
  const std::lock_guard lock(descriptors_mutex_);
  if (!data_ && !map_ && !earlier_data_ && !origin_) return nullptr;
  return std::make_shared<Descriptors>(
      Descriptors{std::move(data_), std::move(map_), std::move(earlier_data_), std::move(origin_)});
}

SharedFd LargeFile::data_of(size_t level) const {
  const std::lock_guard lock(descriptors_mutex_);
  const bool is_own = level + 1 == layout_.levels.size();
  SharedFd& fd = is_own ? data_ : earlier_data_;
  if (!is_own && std::exchange(earlier_level_, level) != level) fd.reset();
  if (!fd) fd = open_part(data_path(areas_, layout_.levels[level].blob), is_own && opens_for_writing_);
  return fd;
}

SharedFd LargeFile::own_map() const {
  const std::lock_guard lock(descriptors_mutex_);
  if (!map_) map_ = open_part(map_path(areas_, layout_.blob()), true);
  return map_;
}

std::shared_ptr<const LinkedOrigin> LargeFile::origin() const {
  const std::lock_guard lock(descriptors_mutex_);
  if (!origin_) origin_ = std::make_shared<LinkedOrigin>(origins_directory(areas_), layout_.levels.front().origin);
  return origin_;
}

size_t LargeFile::read(std::span<char> buffer, uint64_t at) const {
  const std::shared_lock lock(mutex_);
  if (at >= layout_.blob().size) return 0;
  const uint64_t end = at + std::min<uint64_t>(buffer.size(), layout_.blob().size - at);
  uint64_t done = at;
  for (auto next = layout_.extents.from(at); next != layout_.extents.all().end() && next->first < end; ++next) {
    const auto& [its_start, extent] = *next;
    const uint64_t start = std::max(at, its_start);
    std::ranges::fill(buffer.subspan(done - at, start - done), '\0');
    done = std::min(end, its_start + extent.length);
    read_data(extent.level, buffer.subspan(start - at, done - start), extent.offset + start - its_start);
  }
  std::ranges::fill(buffer.subspan(done - at, end - done), '\0');
  return end - at;
}

// A whole block is read straight into `buffer` and checked there. If only part of a block is wanted, all of it is read
// into a scratch buffer, since the checksum covers all of it.
void LargeFile::read_data(size_t level, std::span<char> buffer, uint64_t offset) const {
  const Level& stored = layout_.levels[level];
  if (!stored.origin.empty()) return origin()->read(buffer, offset, stored.blob.size);
  const SharedFd fd = data_of(level);
  const auto read_blocks = [&](std::span<char> blocks, uint64_t start) {
    if (read_at(fd->get(), blocks, start) != blocks.size()) throw_damaged(level);
    const std::string_view bytes(blocks.data(), blocks.size());
    for (size_t at = 0; at < bytes.size(); at += kCheckedBlock) {
      if (hash64(bytes.substr(at, kCheckedBlock)) != stored.checksums[(start + at) / kCheckedBlock])
        throw_damaged(level);
    }
  };
  while (!buffer.empty()) {
    const uint64_t skipped = offset % kCheckedBlock;
    size_t count =
        offset + buffer.size() == stored.length ? buffer.size() : buffer.size() / kCheckedBlock * kCheckedBlock;
    if (skipped == 0 && count > 0) {
      read_blocks(buffer.first(count), offset);
    } else {
      thread_local std::vector<char> block(kCheckedBlock);
      read_blocks({block.data(), std::min(kCheckedBlock, stored.length - (offset - skipped))}, offset - skipped);
      count = std::min<uint64_t>(buffer.size(), kCheckedBlock - skipped);
      std::memcpy(buffer.data(), &block[skipped], count);
    }
    buffer = buffer.subspan(count);
    offset += count;
  }
}

void LargeFile::throw_damaged(size_t level) const {
  const std::string path = data_path(areas_, layout_.levels[level].blob);
  // Touch the data file, so that `stage status` checks it from now on and reports the damage (see
  // DataStore::looks_untouched). If that fails, the damage is still reported here.
  utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  throw_damaged_data(path, "damaged");
}

uint64_t LargeFile::next_data(uint64_t at) const {
  const std::shared_lock lock(mutex_);
  const auto next = layout_.extents.from(page_start(at));
  return next == layout_.extents.all().end() ? UINT64_MAX : std::max(at, page_start(next->first));
}

uint64_t LargeFile::next_hole(uint64_t at) const {
  const std::shared_lock lock(mutex_);
  const auto end = layout_.extents.all().end();
  for (auto next = layout_.extents.from(page_start(at)); next != end && page_start(next->first) <= at; ++next) {
    at = std::max(at, page_end(next->first + next->second.length));
  }
  return at;
}

SharedFd LargeFile::plain_file() const {
  const std::shared_lock lock(mutex_);
  if (layout_.extents.all().size() != 1) return nullptr;
  const auto& [start, extent] = *layout_.extents.all().begin();
  if (!layout_.levels[extent.level].origin.empty()) return nullptr;
  return start == 0 && extent.offset == 0 && extent.length == layout_.blob().size ? data_of(extent.level) : nullptr;
}

uint64_t LargeFile::salvage(const std::function<void(std::string_view, uint64_t)>& visit) const {
  const std::shared_lock lock(mutex_);
  uint64_t lost = 0;
  std::string piece;
  for (const auto& [start, extent] : layout_.extents.all()) {
    for (uint64_t done = 0; done < extent.length; done += piece.size()) {
      piece.resize(std::min(extent.length - done, kCheckedBlock - (extent.offset + done) % kCheckedBlock));
      try {
        read_data(extent.level, piece, extent.offset + done);
      } catch (const Error& error) {
        if (error.cause() != EIO) throw;
        lost += piece.size();
        continue;
      }
      visit(piece, start + done);
    }
  }
  return lost;
}

}  // namespace stage::layer
