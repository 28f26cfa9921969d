// Changing a file's bytes. A small file that is written from start to end lies in the pack, which saves making a file
// on the host; any other use gives it a file of its own.

#include <linux/falloc.h>
#include <unistd.h>

#include "base/log.h"
#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

constexpr uint64_t kEverything = UINT64_MAX;

}  // namespace

// Runs `work` on the node's own file, without the lock; it returns the new size. `growth` bounds the space it takes.
template <typename Work>
void Layer::change_file(Lock& lock, Node& node, uint64_t keep, uint64_t growth, Work work) {
  const SharedFd fd = own_file(lock, node, keep);
  if (growth > 0) space_.require(growth);
  if (!node.record->growing) {
    Record record = draft(lock, node);
    record.growing = true;
    save(lock, node, std::move(record));
  }
  space_.note_unsynced(node.record->blob);

  // A pause waits for this, so the lock is taken back without waiting for the pause.
  ++writes_in_flight_;
  node.writing = true;
  const uint64_t old_size = node.attributes().size;
  lock.unlock();
  std::exception_ptr failure;
  uint64_t size = old_size;
  try {
    size = work(fd->get(), old_size);
  } catch (...) {
    failure = std::current_exception();
  }
  // After a failure, what got written past the end must not turn up in a later hole.
  const bool trimmed = !failure || ftruncate(fd->get(), static_cast<off_t>(old_size)) == 0;
  struct stat status {};
  const bool measured = (space_.is_limited() || !trimmed) && fstat(fd->get(), &status) == 0;
  lock.lock();
  --writes_in_flight_;
  node.writing = false;

  Attributes& attributes = node.attributes();
  const uint64_t blocks =
      measured ? status.st_blocks : std::min(attributes.blocks + blocks_for(growth), blocks_for(size));
  space_.account((static_cast<int64_t>(blocks) - static_cast<int64_t>(attributes.blocks)) * S_BLKSIZE);
  attributes.blocks = blocks;
  attributes.size = !trimmed && measured ? status.st_size : size;
  if (failure) std::rethrow_exception(failure);
  attributes.mtime = attributes.ctime = Time::now();
}

void Layer::write(Node& node, std::string_view bytes, const WriteRequest& request) {
  Lock lock = enter();
  const Changing changing(*this, lock, node);
  drop_privileges(lock, node, request.drops_set_id);
  if (write_packed(lock, node, bytes, request)) return;
  own_file(lock, node, kEverything);
  const Attributes& attributes = node.attributes();
  const uint64_t offset = place_of(lock, node, request, attributes.size);
  const bool in_place = offset + bytes.size() <= attributes.size && attributes.blocks * S_BLKSIZE >= attributes.size;
  change_file(lock, node, kEverything, in_place ? 0 : bytes.size(), [&](int fd, uint64_t size) {
    write_at(fd, bytes, offset);
    return std::max<uint64_t>(size, offset + bytes.size());
  });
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
  change_file(lock, node, size, 0, [&](int fd, uint64_t) {
    check(retry_interrupted([&] { return ftruncate(fd, static_cast<off_t>(size)); }), "resize a file");
    return size;
  });
  if (node.file && node.file->writers > 0) return;
  node.attributes().blocks = stage::stat_of(own_file(lock, node, size)->get()).st_blocks;
  save(lock, node, draft(lock, node));
}

void Layer::allocate(Node& node, int mode, uint64_t offset, uint64_t length, bool drops_set_id) {
  if ((mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)) != 0) throw Errno(EOPNOTSUPP);
  Lock lock = enter();
  const Changing changing(*this, lock, node);
  drop_privileges(lock, node, drops_set_id);
  change_file(lock, node, kEverything, (mode & FALLOC_FL_PUNCH_HOLE) != 0 ? 0 : length, [&](int fd, uint64_t size) {
    const auto call = [&] { return fallocate(fd, mode, static_cast<off_t>(offset), static_cast<off_t>(length)); };
    if (retry_interrupted(call) != 0) throw Errno(errno);
    return (mode & FALLOC_FL_KEEP_SIZE) != 0 ? size : std::max(size, offset + length);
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
