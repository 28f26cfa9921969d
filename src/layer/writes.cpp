// Changing a file's bytes. A small file that is written from start to end lies in the pack, which saves making a file
// on the host; any other use gives it a file of its own.

#include <linux/falloc.h>

#include "base/log.h"
#include "data/large_file.h"
#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

constexpr uint64_t kEverything = UINT64_MAX;

}  // namespace

// Runs `work` without the lock, on the file that own_file() has just given. `growth` bounds the space that it takes.
template <typename Work>
void Layer::change_file(Lock& lock, Node& node, const std::shared_ptr<LargeFile>& file, uint64_t growth, Work work) {
  if (growth > file->reserved()) space_.require(growth - file->reserved());
  if (!node.record->growing) {
    Record record = draft(lock, node);
    record.growing = true;
    save(lock, node, std::move(record));
  }
  keep_large_file(lock, node, file);
  const auto bytes_held = [&] { return static_cast<int64_t>(file->stored_bytes() + file->reserved()); };
  const int64_t held_before = bytes_held();

  // A pause waits for this, so the lock is taken back without waiting for the pause.
  ++writes_in_flight_;
  node.writing = true;
  lock.unlock();
  std::exception_ptr failure;
  try {
    work(*file);
  } catch (...) {
    failure = std::current_exception();
  }
  area_.note_unsynced(file->blob());
  lock.lock();
  --writes_in_flight_;
  node.writing = false;

  space_.account(bytes_held() - held_before);
  if (!failure) node.attributes().mtime = node.attributes().ctime = Time::now();
  note_version(lock, node, *file);
  if (failure) std::rethrow_exception(failure);
}

// Brings a growing record up to date in memory. The journal need not hear of it, since the file's map has.
void Layer::note_version(const Lock& /*lock*/, Node& node, const LargeFile& file) {
  const Blob blob = file.blob();
  if (node.borrows() || node.record->blob.area != blob.area || node.record->blob.file != blob.file) return;
  node.attributes().size = blob.size;
  node.attributes().blocks = file.blocks();
  Record record = *node.record;
  record.attributes = node.attributes();
  record.blob = blob;
  if (node.is_orphan()) {
    *node.extras->orphan = std::move(record);
  } else {
    state_.apply(Put{std::move(record)});
  }
}

void Layer::write(Node& node, std::string_view bytes, const WriteRequest& request) {
  Lock lock = enter();
  const Changing changing(*this, lock, node);
  drop_privileges(lock, node, request.drops_set_id);
  if (write_packed(lock, node, bytes, request)) return;
  const auto own = own_file(lock, node, kEverything);
  const uint64_t offset = place_of(lock, node, request, node.attributes().size);
  change_file(lock, node, own, bytes.size(), [&](LargeFile& file) { file.write(bytes, offset); });
}

// An append goes to the true end, even if the workspace has moved that since the kernel last asked.
uint64_t Layer::place_of(const Lock& /*lock*/, Node& node, const WriteRequest& request, uint64_t size) {
  if (!request.appends || !node.file || !node.file->size_surprised || request.offset == size) return request.offset;
  node.cached = false;
  listener_.node_changed(node, true);
  return size;
}

bool Layer::write_packed(Lock& lock, Node& node, std::string_view bytes, const WriteRequest& request) {
  for (;;) {
    const uint64_t size = node.attributes().size;
    const uint64_t offset = place_of(lock, node, request, size);
    if (offset > size || std::max<uint64_t>(size, offset + bytes.size()) > kSmallFile) return false;
    const bool is_ours = !node.borrows() && (node.record->blob.area == 0 || !state_.is_frozen(node.record->blob));
    if (is_ours) return offset == size && !node.record->blob.is_file() && append_packed(lock, node, bytes);

    space_.require(size + bytes.size());
    bool fits = true;
    const bool replaced = replace_content(lock, node, true, [&](const Content& old) {
      // If the workspace has just changed the size, only copy, and let the next round place the write.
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

bool Layer::append_packed(const Lock& lock, Node& node, std::string_view bytes) {
  space_.require(bytes.size());
  Record record = draft(lock, node);
  if (record.blob.area == 0) {
    record.blob = area_.pack(bytes, state_.epoch());
  } else if (!area_.extend(record.blob, bytes)) {
    return false;
  }
  record.attributes.size = record.blob.size;
  record.attributes.blocks = blocks_for(record.blob.size);
  record.attributes.mtime = record.attributes.ctime = Time::now();
  save(lock, node, std::move(record));
  space_.account(static_cast<int64_t>(bytes.size()));
  return true;
}

void Layer::resize(Lock& lock, Node& node, uint64_t size) {
  if (!node.is_file()) throw Errno(node.directory ? EISDIR : EINVAL);
  node.filled = false;
  if (size == 0) {
    // The old file is let go rather than cut, so a reader outside the view sees it whole or not at all.
    while (!replace_content(lock, node, false, [](const Content&) { return Replacement{.modifies = true}; })) {
    }
    return;
  }
  const auto own = own_file(lock, node, size);
  change_file(lock, node, own, 0, [&](LargeFile& file) { file.clear(0, 0, size); });
  if (!node.file || node.file->writers == 0) save(lock, node, draft(lock, node));
}

void Layer::allocate(Node& node, int mode, uint64_t offset, uint64_t length, bool drops_set_id) {
  if ((mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)) != 0) throw Errno(EOPNOTSUPP);
  Lock lock = enter();
  const Changing changing(*this, lock, node);
  drop_privileges(lock, node, drops_set_id);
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

bool Layer::reclaim_space() noexcept {
  try {
    return space_.sweep(true);
  } catch (const std::exception& error) {
    log::warn(error.what());
    return false;
  }
}

}  // namespace stage::layer
