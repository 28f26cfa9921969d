// Watching workspace directories, and invalidating the nodes that a change concerns.

#include "layer/freshness.h"

namespace stage::layer {

Freshness::Freshness(const Workspace& workspace, const DataStore& data, NodeTable& nodes, StagedTree& tree,
                     OpenFiles& files, RecheckQueue& rechecks, NoticeQueue& notices, CacheListener& listener,
                     Ticker& poller, DirectoryWatcher::Handler on_events)
    : workspace_(workspace),
      data_(data),
      nodes_(nodes),
      tree_(tree),
      state_(tree.state()),
      files_(files),
      rechecks_(rechecks),
      notices_(notices),
      listener_(listener),
      poller_(poller),
      watcher_(workspace.root(), std::move(on_events)) {}

void Freshness::note_outside_edit(const LayerLock& lock) {
  ++outside_edits_;
  forget_directories(lock);
}

void Freshness::add_watch(LayerLock& lock, Node& directory) {
  Directory& inside = *directory.directory;
  const std::string source = *inside.source_;
  const bool is_affordable = watched_.size() < watcher_.fair_share();
  const auto add = [&] {
    const SharedFd fd = is_affordable ? workspace_.directory(source) : nullptr;
    return fd ? watcher_.add(fd->get()) : -1;
  };
  const uint64_t removals = watch_removals_;
  const auto [added, is_current] = read_workspace(lock, add, unchanged(directory));
  // A directory that has a watch gets the same number again, and another thread may have removed that watch while the
  // lock was dropped. In that case the directory stays unwatched until its next use.
  const bool may_be_removed = removals != watch_removals_ && !watched_.contains(added);
  if (!is_current || may_be_removed || inside.watch_ != Directory::kNotTried)
    return remove_watch_if_unused(lock, added);
  inside.watch_ = added >= 0 ? added : Directory::kUnwatchable;
  if (added >= 0) watched_.emplace(added, &directory);
  // What was read before the watch existed may have changed without a report.
  ++directory.generation_;
  inside.listing.reset();
}

void Freshness::unwatch(const LayerLock& lock, Node& directory) {
  const int old = std::exchange(directory.directory->watch_, Directory::kNotTried);
  if (old < 0) return;
  auto entry = watched_.find(old);
  while (entry->second != &directory) ++entry;
  watched_.erase(entry);
  remove_watch_if_unused(lock, old);
}

void Freshness::remove_watch_if_unused(const LayerLock& lock, int watch) {
  if (watch < 0 || watched_.contains(watch)) return;
  ++watch_removals_;
  if (watcher_.queue_removal(watch)) lock.run_after_unlock([this] { watcher_.remove_queued(); });
}

std::vector<Pin> Freshness::watched_by(const LayerLock& /*lock*/, int watch) {
  std::vector<Pin> directories;
  const auto [first, last] = watched_.equal_range(watch);
  for (auto entry = first; entry != last; ++entry) directories.emplace_back(nodes_, entry->second);
  return directories;
}

bool Freshness::update_source(const LayerLock& lock, Node& directory) {
  Directory& inside = *directory.directory;
  auto source = workspace_path(directory);
  if (source == inside.source_) return false;
  unwatch(lock, directory);
  inside.source_ = std::move(source);
  inside.extra_subdirectories.reset();
  inside.listing.reset();
  directory.is_fresh_ = !directory.borrows();
  // Normally the kernel drops its listing at the next opendir. A view without opens gets none.
  if (files_.assumes_opens() && directory.is_cached()) listener_.node_changed(directory, true);
  OpenFiles::set_cached(lock, directory, false);
  ++directory.generation_;
  return true;
}

void Freshness::invalidate(const LayerLock& lock, Node& node, bool content) {
  ++node.generation_;
  if (node.borrows()) node.is_fresh_ = node.lacks_xattrs_ = false;
  if (content) {
    OpenFiles::forget_contents(lock, node);
    if (node.directory) node.directory->listing.reset();
  }
  listener_.node_changed(node, content);
}

void Freshness::invalidate_name(const LayerLock& /*lock*/, Node& directory, Name name) {
  const std::optional<Node*> known = directory.directory->children.find(name);
  if (!known) return;
  const Node* child = *known;
  // A staged file with its own bytes hides whatever the workspace has at its name.
  if (child != nullptr && !child->borrows() && state_.child(directory.id, name) != nullptr) return;
  listener_.name_changed(directory, name);
  if (child == nullptr) return nodes_.detach(directory, name);
  NodeTable::distrust(directory, name);
}

// The watches are dropped, and are set again as the directories are used.
void Freshness::invalidate_tree(const LayerLock& lock, Node& directory) {
  std::vector<Node*> pending{&directory};
  while (!pending.empty()) {
    Node& next = *pending.back();
    pending.pop_back();
    unwatch(lock, next);
    update_source(lock, next);
    invalidate(lock, next, true);
    std::vector<std::string> names;
    next.directory->children.for_each([&](const std::string& name, Node* node) {
      names.push_back(name);
      if (node == nullptr) return;
      if (node->record() != nullptr) rechecks_.add(lock, next, Name(name));
      if (node->directory) {
        pending.push_back(node);
      } else if (node->borrows()) {
        // An open file keeps its pages until a refresh shows that it was changed in place rather than replaced. A file
        // with an anchor can lose them now: it can read them again, which notes it as opened under its present path.
        invalidate(lock, *node, !node->is_open() || node->has_anchor());
      }
    });
    for (const auto& name : names) invalidate_name(lock, next, Name(name));
  }
  poller_.poke();
}

void Freshness::withdraw_name(const LayerLock& lock, Node& directory, Name name) {
  const Pin pin(nodes_, &directory);
  listener_.name_changed(directory, name);
  nodes_.detach(directory, name);
  invalidate(lock, directory, true);
}

void Freshness::invalidate_reported(const LayerLock& lock, Node& directory, const DirectoryWatcher::Event& event) {
  using Event = DirectoryWatcher::Event;
  const Name name(event.name);
  ++directory.generation_;
  if (event.kind == Event::entry) {
    invalidate(lock, directory, true);
    invalidate_name(lock, directory, name);
  }
  Node* node = NodeTable::child(directory, name);
  if (node == nullptr || !node->borrows()) return;
  if (event.kind == Event::entry && node->directory) return invalidate_tree(lock, *node);
  // A file that has been replaced keeps its pages for those who have it open.
  invalidate(lock, *node, event.kind == Event::content);
}

void Freshness::note_new_record(const LayerLock& /*lock*/, Node& node, bool borrowed) {
  // The workspace cannot change a node with its own contents. A borrowing directory has its own watch, but a borrowing
  // file's origin may be in any directory, watched or not.
  node.is_fresh_ = !node.borrows() || (node.is_fresh_ && borrowed && node.directory);
}

void Freshness::take_back_number(const LayerLock& /*lock*/, NodeId number) {
  Node* borrower = nodes_.borrower_of(number);
  if (borrower == nullptr) return;
  nodes_.show_as(*borrower, borrower->id, borrower->id);
  listener_.node_changed(*borrower, false);
}

}  // namespace stage::layer
