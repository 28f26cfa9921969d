// Opening a file's bytes, wherever they are.

#include "layer/file_contents.h"

#include <utility>

#include "base/error.h"
#include "data/large_file.h"

namespace stage::layer {

FileContents::FileContents(store::Volume volume, const Workspace& workspace, const DataStore& data, Area& area,
                           StagedTree& tree, OpenFiles& files, Freshness& freshness, Staging& staging, Bases& bases,
                           CacheListener& listener)
    : volume_(volume),
      workspace_(workspace),
      data_(data),
      area_(area),
      tree_(tree),
      state_(tree.state()),
      space_(tree.space()),
      files_(files),
      freshness_(freshness),
      staging_(staging),
      bases_(bases),
      listener_(listener) {}

// For a node that does not borrow. Returns nothing if its record changed while the lock was dropped.
std::optional<Content> FileContents::open_own(LayerLock& lock, Node& node) {
  const Blob blob = node.record()->blob;
  if (blob.has_map()) {
    std::shared_ptr<LargeFile> file = files_.open_large_file(lock, node);
    if (!file) return std::nullopt;
    return Content{.size = node.attributes().size, .checked = std::move(file)};
  }
  if (auto cached = data_.open_if_cached(blob)) return cached;
  const Space::Hold hold = space_.hold();
  Content content = lock.unlocked([&] { return data_.open(blob); });
  if (node.borrows() || node.record()->blob != blob) return std::nullopt;
  return content;
}

// Each round of the loop drops the lock, and the next round begins if the node's record has changed meanwhile.
FileContents::Source FileContents::open(LayerLock& lock, Node& node, bool look) {
  for (;;) {
    if (!node.borrows()) {
      if (auto content = open_own(lock, node)) return {std::move(*content)};
      continue;
    }
    const SharedFd kept = node.descriptor();
    if (kept && !look) return {{kept, 0, UINT64_MAX}, node.version};

    const Record* record = node.record();
    const auto path = workspace_path(node);
    if (!path) throw Errno(ESTALE);
    const auto origin = record != nullptr ? record->origin : std::nullopt;
    const Identity identity = node.version.identity;
    const bool follows_path = origin && !node.is_removed();
    const auto open_borrowed = [&]() -> std::optional<DataStore::Borrowed> {
      if (kept) {
        const Version version = workspace_.stat(kept);
        // After `mv a b` in the view, an editor's save replaces the workspace's a. Then b shows the new file.
        const bool is_origin = !follows_path || (version.identity == identity && version.attributes.links > 0);
        if (is_origin) return DataStore::Borrowed{{kept, 0, version.attributes.size}, version};
      }
      if (origin) return data_.open(*origin, workspace_);
      SharedFd fd = workspace_.open_shared(*path);
      if (!fd) return std::nullopt;
      const Version version = workspace_.stat(fd);
      return DataStore::Borrowed{{std::move(fd), 0, version.attributes.size}, version};
    };
    const auto has_same_record = [&] { return node.record() == record; };
    auto [borrowed, is_current] = freshness_.read_workspace(lock, open_borrowed, has_same_record);
    const auto version = borrowed ? std::optional(borrowed->version) : std::nullopt;
    if (!is_current || freshness_.read_through_another_name(lock, node, version)) continue;
    if (!has_same_record() || !node.borrows()) continue;
    if (record != nullptr && !borrowed) throw Errno(EIO);
    if (record == nullptr && (!version || version->identity != identity || !S_ISREG(version->attributes.mode))) {
      if (borrowed) lock.release_after_unlock(std::move(borrowed->content.fd));
      if (files_.reopen_from_anchor(lock, node)) continue;
      // The user has replaced or deleted the file. On ESTALE, the kernel looks the name up again.
      node.mark_stale();
      throw Errno(ESTALE);
    }
    freshness_.learn(lock, node, *version);
    files_.keep_descriptor(lock, node, borrowed->content.fd);
    return {std::move(borrowed->content), version};
  }
}

}  // namespace stage::layer
