// Giving a file bytes of its own, in place of borrowed, frozen or packed ones.

#include <unistd.h>

#include "base/text.h"
#include "layer/acl.h"
#include "layer/layer_internals.h"

namespace stage::layer {

// `make` runs without the lock. False, with nothing changed, if the node was changed from outside meanwhile. The
// caller has the right to change the node.
bool Layer::replace_content(Lock& lock, Node& node, bool needs_bytes,
                            const std::function<Replacement(const Content&)>& make) {
  const uint32_t edits = outside_edits_;
  const Space::Hold hold = space_.hold();
  Source source;
  try {
    if (needs_bytes || node.borrows()) source = source_of(lock, node, true);
  } catch (const Errno&) {
    if (needs_bytes || node.record == nullptr) throw;  // Otherwise a lost origin is no loss.
  } catch (const Error& error) {
    if (needs_bytes || error.cause() != EACCES) throw;
  }
  const bool borrowed = node.borrows();
  Xattrs xattrs_now = xattrs(lock, node);

  std::optional<Base> base;
  const Replacement replacement = unlocked(lock, [&] {
    Replacement made = make(source.content);
    if (!source.version || source.content.size > kLargestText) return made;
    const std::string bytes = made.old_bytes ? std::move(*made.old_bytes) : source.content.read_all();
    // If the file changed while it was read, nobody knows what was copied; a bare version then means a conflict.
    const Attributes after = workspace_.stat(source.content.fd).attributes;
    const Attributes& before = source.version->attributes;
    if (made.old_bytes || (after.mtime == before.mtime && after.size == before.size))
      base = describe(bytes, *source.version, true);
    return made;
  });
  Record unsaved{.attributes = {.blocks = replacement.blocks}, .blob = replacement.blob};
  unsaved.blob.epoch = state_.epoch();
  space_.account(static_cast<int64_t>(unsaved.blob.is_file() ? replacement.blocks * S_BLKSIZE : unsaved.blob.size));
  if (edits != outside_edits_) {
    discard_blob(lock, unsaved);
    return false;
  }

  try {
    Record record = draft(lock, node);
    const Record old{.attributes = record.attributes, .blob = record.blob};
    Transaction steps;
    if (borrowed) {
      const uint32_t links = record.attributes.links;
      record.attributes = node.attributes();
      record.attributes.links = links;
      record.xattrs = std::move(xattrs_now);
      record.own |= kOwnContent | kOwnXattrs;
      erase_xattr(record.xattrs, kCapabilities);
    }
    if (source.version && (node.record == nullptr || state_.claim_of_origin(record) != nullptr)) {
      Claim claim{record.origin->path, base.value_or(Base{*source.version})};
      opened_.judge(claim.path, claim.base);
      steps.emplace_back(std::move(claim));
    }
    record.blob = unsaved.blob;
    record.attributes.size = record.blob.size;
    record.attributes.blocks = replacement.blocks;
    if (replacement.modifies) record.attributes.mtime = record.attributes.ctime = Time::now();
    save(lock, node, std::move(record), std::move(steps));
    discard_blob(lock, old);
  } catch (...) {
    discard_blob(lock, unsaved);
    throw;
  }
  keep_descriptor(lock, node, replacement.fd, true);
  return true;
}

// The node's own data file, which keeps at least its first `keep` bytes and is not frozen.
SharedFd Layer::own_file(Lock& lock, Node& node, uint64_t keep) {
  while (node.borrows() || !node.record->blob.is_file() || state_.is_frozen(node.record->blob)) {
    space_.require(std::min(keep, node.attributes().blocks * S_BLKSIZE));
    replace_content(lock, node, keep > 0, [&](const Content& old) {
      auto [blob, fd] = area_.create_file();
      try {
        blob.size = Content{old.fd, old.offset, std::min(old.size, keep)}.copy_to(fd->get());
        const uint64_t blocks = blob.size == 0 ? 0 : stage::stat_of(fd->get()).st_blocks;
        space_.note_unsynced(blob);
        return Replacement{blob, std::move(fd), blocks};
      } catch (...) {
        ::unlink(data_.path_of(blob).c_str());  // Nothing names it, and gc would find it.
        throw;
      }
    });
  }
  if (node.file && node.file->fd_writes) return node.file->fd;
  auto fd = std::make_shared<const Fd>(open_at(AT_FDCWD, data_.path_of(node.record->blob), O_RDWR | O_NOFOLLOW));
  keep_descriptor(lock, node, fd, true);
  return fd;
}

}  // namespace stage::layer
