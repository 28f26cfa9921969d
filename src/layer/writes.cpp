// Changing a file's bytes. A small file that is written from start to end is stored in the pack, which saves making a
// file on the host. Any other pattern of writes gives it a LargeFile of its own.

#include <linux/falloc.h>

#include <algorithm>
#include <exception>

#include "base/error.h"
#include "data/large_file.h"
#include "layer/file_contents.h"
#include "layer/record_helpers.h"

namespace stage::layer {
namespace {

constexpr uint64_t kEverything = UINT64_MAX;

}  // namespace

// Runs `work` without the lock, on the file that own_file() has just returned. `growth` is the most space that it may
// take.
template <typename Work>
void FileContents::change_file(LayerLock& lock, Node& node, const std::shared_ptr<LargeFile>& file, uint64_t growth,
                               Work work) {
  if (growth > file->reserved()) space_.require(growth - file->reserved());
  if (!node.record()->growing) {
    Record record = staging_.draft(lock, node);
    record.growing = true;
    staging_.save(lock, node, std::move(record));
  }
  files_.keep_large_file(lock, node, file);
  const auto bytes_held = [&] { return static_cast<int64_t>(file->stored_bytes() + file->reserved()); };
  const int64_t held_before = bytes_held();

  std::exception_ptr failure;
  {
    const OpenFiles::Writing writing(lock, node);
    lock.unlocked_write([&] {
      try {
        work(*file);
      } catch (...) {
        failure = std::current_exception();
      }
      area_.note_unsynced(file->blob());
    });
  }

  space_.account(bytes_held() - held_before);
  if (!failure) node.attributes().mtime = node.attributes().ctime = Time::now();
  note_version(lock, node, *file);
  if (failure) std::rethrow_exception(failure);
}

// Brings a growing record up to date with its file, after a write.
void FileContents::note_version(const LayerLock& lock, Node& node, const LargeFile& file) {
  const Blob blob = file.blob();
  if (node.borrows() || node.record()->blob.area != blob.area || node.record()->blob.file != blob.file) return;
  node.attributes().size = blob.size;
  node.attributes().blocks = file.blocks();
  Record record = *node.record();
  record.attributes = node.attributes();
  record.blob = blob;
  tree_.update_growing(lock, node, std::move(record));
}

void FileContents::write(LayerLock& lock, Node& node, std::string_view bytes, const WriteRequest& request) {
  if (write_packed(lock, node, bytes, request)) return;
  const auto own = own_file(lock, node, kEverything);
  const uint64_t offset = offset_for(lock, node, request, node.attributes().size);
  change_file(lock, node, own, bytes.size(), [&](LargeFile& file) { file.write(bytes, offset); });
}

// Where a write goes. An append goes to the real end of the file, even if the user has changed its size since the
// kernel last asked.
uint64_t FileContents::offset_for(const LayerLock& lock, Node& node, const WriteRequest& request, uint64_t size) {
  if (!request.appends || !node.has_unexpected_size() || request.offset == size) return request.offset;
  OpenFiles::set_cached(lock, node, false);
  listener_.node_changed(node, true);
  return size;
}

bool FileContents::write_packed(LayerLock& lock, Node& node, std::string_view bytes, const WriteRequest& request) {
  for (;;) {
    const uint64_t size = node.attributes().size;
    const uint64_t offset = offset_for(lock, node, request, size);
    if (offset > size || std::max<uint64_t>(size, offset + bytes.size()) > kSmallFile) return false;
    const bool is_ours = !node.borrows() && (node.record()->blob.area == 0 || !state_.is_frozen(node.record()->blob));
    if (is_ours) return offset == size && !node.record()->blob.is_file() && append_packed(lock, node, bytes);

    space_.require(size + bytes.size());
    bool fits = true;
    const bool replaced = replace_content(lock, node, true, [&](const Content& old) {
      // If the user has just changed the size, the offset may be wrong. Then only copy the file, and let the next round
      // write.
      fits = old.size == size;
      Replacement made{.modifies = fits, .old_bytes = old.read_all()};
      std::string content = *made.old_bytes;
      if (fits) content.replace(std::min<uint64_t>(offset, content.size()), bytes.size(), bytes);
      made.blob = area_.pack(content);
      made.blocks = blocks_for(content.size());
      return made;
    });
    if (replaced && fits) return true;
  }
}

// False, with nothing written, if another blob follows this file's in the pack.
bool FileContents::append_packed(LayerLock& lock, Node& node, std::string_view bytes) {
  space_.require(bytes.size());
  Blob blob = node.record()->blob;
  const uint32_t epoch = state_.epoch();
  const bool is_written = lock.unlocked_write([&] {
    if (blob.area != 0) return area_.extend(blob, bytes);
    blob = area_.pack(bytes, epoch);
    return true;
  });
  if (!is_written) return false;
  // The file may have been renamed or removed meanwhile, so its record is drafted only now.
  Record record = staging_.draft(lock, node);
  record.blob = blob;
  record.attributes.size = record.blob.size;
  record.attributes.blocks = blocks_for(record.blob.size);
  record.attributes.mtime = record.attributes.ctime = Time::now();
  staging_.save(lock, node, std::move(record));
  space_.account(static_cast<int64_t>(bytes.size()));
  return true;
}

void FileContents::resize(LayerLock& lock, Node& node, uint64_t size) {
  if (!node.is_file()) throw Errno(node.directory ? EISDIR : EINVAL);
  OpenFiles::forget_filled(lock, node);
  if (size == 0) {
    // The old data is discarded rather than cut short, so that a verb which is reading it still gets all of it.
    while (!replace_content(lock, node, false, [](const Content&) { return Replacement{.modifies = true}; })) {
    }
    return;
  }
  const auto own = own_file(lock, node, size);
  change_file(lock, node, own, 0, [&](LargeFile& file) { file.clear(0, 0, size); });
  if (!node.has_writers()) staging_.save(lock, node, staging_.draft(lock, node));
}

void FileContents::allocate(LayerLock& lock, Node& node, int mode, uint64_t offset, uint64_t length) {
  const bool punches = (mode & FALLOC_FL_PUNCH_HOLE) != 0;
  const bool zeroes = punches || (mode & FALLOC_FL_ZERO_RANGE) != 0;
  const auto own = own_file(lock, node, kEverything);
  const uint64_t old_size = node.attributes().size;
  const uint64_t size = (mode & FALLOC_FL_KEEP_SIZE) != 0 ? old_size : std::max(old_size, offset + length);
  change_file(lock, node, own, punches ? 0 : length + own->reserved(), [&](LargeFile& file) {
    if (!punches) file.reserve(offset, length);
    file.clear(offset, zeroes ? length : 0, size);
  });
}

}  // namespace stage::layer
