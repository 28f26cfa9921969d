// Giving a file bytes of its own, in place of borrowed, frozen or packed ones.

#include "base/text.h"
#include "data/large_file.h"
#include "data/linked_origin.h"
#include "layer/acl.h"
#include "layer/database_files.h"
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
  Record unsaved{.blob = replacement.blob};
  // A file's map is tied to the epoch that it was begun in. If a mark has come since, it is only frozen early.
  if (!replacement.file) unsaved.blob.epoch = state_.epoch();
  space_.account(static_cast<int64_t>(replacement.file ? replacement.file->stored_bytes() : unsaved.blob.size));
  if (edits != outside_edits_) {
    discard_blob(lock, unsaved);
    return false;
  }

  try {
    Record record = draft(lock, node);
    const Record old{.blob = record.blob};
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
  keep_descriptor(lock, node, nullptr);
  keep_large_file(lock, node, replacement.file);
  if (!node.file && replacement.file) area_.remember(replacement.file);
  return true;
}

// True if changes can go on at the end of the node's file. A frozen version stays whole under them, but only the
// object that wrote it can know that no other stage or record goes on from there too.
bool Layer::continue_file(Lock& lock, Node& node, LargeFile& file) {
  if (file.is_wasteful()) return false;
  if (state_.is_frozen(node.record->blob)) return node.record->growing ? file.is_changeable() : file.is_at_end();
  if (!file.is_changeable()) unlocked(lock, [&] { file.begin_changing(); });
  return true;
}

// The node's own file, ready to be changed, which keeps at least its first `keep` bytes.
std::shared_ptr<LargeFile> Layer::own_file(Lock& lock, Node& node, uint64_t keep) {
  for (;;) {
    if (!node.borrows() && node.record->blob.has_map()) {
      std::shared_ptr<LargeFile> file = open_large_file(lock, node);
      if (!file) continue;
      const bool goes_on = continue_file(lock, node, *file);
      if (node.borrows() || node.record->blob != file->blob()) continue;
      if (goes_on) return file;
    }
    const uint32_t epoch = state_.epoch();
    const bool is_frozen = !node.borrows() && state_.is_frozen(node.record->blob);
    // The user's own programs go on writing a database in place, and what is large in a home directory is mostly one.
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
