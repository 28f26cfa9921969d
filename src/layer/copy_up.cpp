// Copy-up: giving a file bytes of its own, in place of borrowed, frozen or packed ones.

#include "base/error.h"
#include "base/text.h"
#include "data/large_file.h"
#include "data/linked_origin.h"
#include "layer/acl.h"
#include "layer/database_files.h"
#include "layer/file_contents.h"

namespace stage::layer {

// Replaces a node's bytes with what `make` builds from the old ones, and stores the base if those were borrowed. `make`
// runs without the lock. Returns false, with nothing changed, if a verb has edited the stage meanwhile.
bool FileContents::replace_content(LayerLock& lock, Node& node, bool needs_bytes,
                                   const std::function<Replacement(const Content&)>& make) {
  const uint32_t edits = freshness_.outside_edits(lock);
  const Space::Hold hold = space_.hold();
  Source source;
  try {
    if (needs_bytes || node.borrows()) source = open(lock, node, true);
  } catch (const Errno&) {
    if (needs_bytes || node.record() == nullptr) throw;  // A truncation to 0 works even if the origin is lost.
  } catch (const Error& error) {
    if (needs_bytes || error.cause() != EACCES) throw;
  }
  const bool borrowed = node.borrows();
  Xattrs xattrs_now = freshness_.xattrs(lock, node);

  std::optional<Base> base;
  const Replacement replacement = lock.unlocked([&] {
    Replacement made = make(source.content);
    if (!source.version || source.content.size > kLargestText) return made;
    const std::string bytes = made.old_bytes ? std::move(*made.old_bytes) : source.content.read_all();
    // If the user wrote to the file while it was read, nobody knows which bytes were copied. The base then gets no
    // digest, and an apply reports a conflict.
    const Attributes after = workspace_.stat(source.content.fd).attributes;
    const Attributes& before = source.version->attributes;
    if (made.old_bytes || (after.mtime == before.mtime && after.size == before.size))
      base = bases_.describe(bytes, *source.version, true);
    return made;
  });
  lock.release_after_unlock(std::move(source.content.fd));
  Blob unsaved = replacement.blob;
  // A packed blob gets the present epoch. A LargeFile keeps the epoch that it was begun in; if a checkpoint has come
  // since, it is merely frozen earlier than it had to be.
  if (!replacement.file) unsaved.epoch = state_.epoch();
  space_.account(static_cast<int64_t>(replacement.file ? replacement.file->stored_bytes() : unsaved.size));
  if (edits != freshness_.outside_edits(lock)) {
    tree_.discard_blob(lock, unsaved);
    return false;
  }

  try {
    Record record = staging_.draft(lock, node);
    const Blob old = record.blob;
    Transaction steps;
    if (borrowed) {
      const uint32_t links = record.attributes.links;
      record.attributes = node.attributes();
      record.attributes.links = links;
      record.xattrs = std::move(xattrs_now);
      record.own |= kOwnContent | kOwnXattrs;
      erase_xattr(record.xattrs, kCapabilities);
    }
    if (source.version && (node.record() == nullptr || state_.claim_of_origin(record) != nullptr)) {
      Claim claim{record.origin->path, base.value_or(Base{*source.version})};
      bases_.compare_with_opened(lock, claim.path, claim.base);
      steps.emplace_back(std::move(claim));
    }
    record.blob = unsaved;
    record.attributes.size = record.blob.size;
    record.attributes.blocks = replacement.blocks;
    if (replacement.modifies) record.attributes.mtime = record.attributes.ctime = Time::now();
    staging_.save(lock, node, std::move(record), std::move(steps));
    tree_.discard_blob(lock, old);
  } catch (...) {
    tree_.discard_blob(lock, unsaved);
    throw;
  }
  files_.keep_descriptor(lock, node, nullptr);
  files_.keep_large_file(lock, node, replacement.file);
  if (!node.is_open() && replacement.file) files_.put_away(lock, replacement.file);
  return true;
}

// True if further changes can be appended to the node's data file. Appending leaves a frozen version intact. But a fork
// shares that version, and two writers must not append to one file, so only the LargeFile that wrote the last row may.
bool FileContents::continue_file(LayerLock& lock, Node& node, LargeFile& file) {
  if (file.is_wasteful()) return false;
  if (state_.is_frozen(node.record()->blob))
    return node.record()->growing ? file.is_changeable() : lock.unlocked([&] { return file.is_at_end(); });
  if (!file.is_changeable()) lock.unlocked([&] { file.begin_changing(); });
  return true;
}

std::shared_ptr<LargeFile> FileContents::own_file(LayerLock& lock, Node& node, uint64_t keep) {
  for (;;) {
    if (!node.borrows() && node.record()->blob.has_map()) {
      std::shared_ptr<LargeFile> file = files_.open_large_file(lock, node);
      if (!file) continue;
      const bool goes_on = continue_file(lock, node, *file);
      if (node.borrows() || node.record()->blob != file->blob()) continue;
      if (goes_on) return file;
    }
    const uint32_t epoch = state_.epoch();
    const bool is_frozen = !node.borrows() && state_.is_frozen(node.record()->blob);
    // A large file is linked rather than copied (see data/linked_origin.h), but not a database, which the user's
    // programs go on writing in place. Most large files in a home directory are databases too.
    const bool may_link = node.borrows() && volume_ == store::Volume::workspace && keep > largest_copied_origin() &&
                          !database_of(node.name);
    space_.require();
    replace_content(lock, node, keep > 0, [&](const Content& old) {
      const std::shared_ptr<LargeFile> origin = may_link && !is_database(old) ? area_.link_origin(old) : nullptr;
      auto file = area_.create_file(epoch, [&](LargeFile& made) {
        made.take_over(origin ? Content{.size = old.size, .checked = origin} : old, std::min(old.size, keep),
                       is_frozen || origin, [&](uint64_t bytes) { space_.require(bytes); });
      });
      return Replacement{file->blob(), file, file->blocks()};
    });
  }
}

}  // namespace stage::layer
