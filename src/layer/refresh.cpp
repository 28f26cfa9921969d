// Reading a node's attributes from the workspace again.

#include "data/pinned_file.h"
#include "layer/freshness.h"
#include "layer/record_helpers.h"

namespace stage::layer {

void Freshness::refresh(LayerLock& lock, Node& node) {
  if (node.directory) watch(lock, node);
  if (node.is_fresh_ || !node.borrows()) return;
  const auto path = workspace_path(node);
  if (!path) return;
  const Record* record = node.record();
  const auto origin = record != nullptr ? record->origin : std::nullopt;
  const SharedFd fd = node.descriptor();
  const auto is_unchanged = unchanged(node);
  const auto examine = [&] {
    if (fd) return std::optional(workspace_.stat(fd));
    return origin ? data_.stat(*origin, workspace_) : workspace_.stat(*path);
  };
  const auto has_same_record = [&] { return node.record() == record; };
  const auto [live, is_current] = read_workspace(lock, examine, has_same_record);
  if (is_current && read_through_another_name(lock, node, live) && has_same_record() && record->origin != origin)
    return refresh(lock, node);
  if (!has_same_record() || !node.borrows()) return;
  if (record == nullptr && live && node.directory) take_over_directory(lock, *path, *live);
  if (record == nullptr && (!live || live->identity != node.version.identity) && node.parent != nullptr) {
    node.attributes().links = 0;
    return;
  }
  if (!live) return;
  // The descriptor may be that of a kept copy, whose identity and attributes are not the origin's.
  if (fd && record != nullptr && live->identity != node.version.identity) return;
  learn(lock, node, *live);
  const bool is_tracked = node.directory ? node.directory->is_tracked()
                                         : record == nullptr && node.is_named() &&
                                               node.parent->directory->is_tracked() && live->attributes.links == 1;
  node.is_fresh_ = is_tracked && is_unchanged();
}

void Freshness::learn(const LayerLock& lock, Node& node, const Version& live) {
  if (node.record() != nullptr && is_borrowed_link(*node.record()) && !node.is_orphan()) {
    const Version& counted = node.record()->origin->version;
    // save_link_count() stores 2 for a file that is down to one name, so 2 against 1 is news only with a new ctime.
    const bool is_news =
        live.attributes.links > 1 || counted.attributes.links > 2 || live.attributes.ctime > node.attributes().ctime;
    if (live.identity == counted.identity && live.attributes.links != counted.attributes.links && is_news)
      save_link_count(lock, *node.record(), live);
  }
  const Version shown{live.identity,
                      node.record() != nullptr ? merge_attributes(*node.record(), live.attributes) : live.attributes};
  if (!node.version.untouched_in(shown)) {
    node.lacks_xattrs_ = false;
    files_.note_new_version(lock, node, shown);
  }
  node.version = shown;
}

void Freshness::learn_from_lookup(const LayerLock& lock, Node& node, const Version& live, bool was_unchanged) {
  // A fresh directory has a watch of its own, which may have reported a later version than `live` by now.
  if (node.borrows() && !(node.directory && node.is_fresh_)) learn(lock, node, live);
  if (node.record() != nullptr || node.directory) return;
  // A file with several links never becomes fresh: a write through one is reported only to that link's directory.
  node.is_fresh_ = node.parent->directory->is_tracked() && live.attributes.links == 1 && was_unchanged;
}

Xattrs Freshness::xattrs(LayerLock& lock, Node& node) {
  const auto are_staged = [&] {
    return node.record() != nullptr && (!node.borrows() || node.record()->owns(kOwnXattrs));
  };
  if (are_staged()) return node.record()->xattrs;
  refresh(lock, node);
  if (are_staged()) return node.record()->xattrs;
  const auto path = workspace_path(node);
  if (node.lacks_xattrs_ || !path) return {};

  const auto origin = node.record() != nullptr ? node.record()->origin : std::nullopt;
  const SharedFd fd = node.descriptor();
  const auto read = [&] {
    if (fd && PinnedFile::of(fd) == nullptr) return Workspace::xattrs(fd->get());
    return origin ? data_.xattrs(*origin, workspace_) : workspace_.xattrs(*path);
  };
  const auto [found, is_current] = read_workspace(lock, read, unchanged(node));
  node.lacks_xattrs_ = found.empty() && is_current;
  return are_staged() ? node.record()->xattrs : found;
}

// The kernel seldom asks about a file that is already open, so `tail -f` would miss a change that no watch reports.
bool Freshness::poll_open_files(LayerLock& lock) {
  std::vector<Pin> unwatched;
  for (Node* node : files_.all(lock)) {
    if (!node->is_fresh_ && node->borrows() && node->attributes().links > 0) unwatched.emplace_back(nodes_, node);
  }
  for (const Pin& file : unwatched) refresh(lock, *file);
  return !unwatched.empty();
}

}  // namespace stage::layer
