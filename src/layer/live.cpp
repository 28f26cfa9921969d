// Following the workspace as the user changes it.

#include <algorithm>

#include "layer/assumed_opens.h"
#include "layer/layer_internals.h"
#include "layer/work_ahead.h"

namespace stage::layer {

void Layer::watch(Lock& lock, Node& directory) {
  Directory& inside = *directory.directory;
  if (inside.watch != Directory::kNotTried || !inside.source) return;
  const std::string source = *inside.source;
  const uint32_t generation = directory.generation;
  const bool affordable = watched_.size() < watcher_.fair_share();
  poller_.poke();
  const int watch = unlocked(lock, [&] {
    const SharedFd fd = affordable ? workspace_.directory(source) : nullptr;
    return fd ? watcher_.add(fd->get()) : -1;
  });
  if (inside.watch != Directory::kNotTried || generation != directory.generation) {
    if (watch >= 0 && !watched_.contains(watch)) watcher_.remove(watch);
    return;
  }
  inside.watch = watch >= 0 ? watch : Directory::kUnwatchable;
  if (watch >= 0) watched_.emplace(watch, &directory);
  // Whatever was learnt before now may have changed unheard.
  ++directory.generation;
  inside.listing.reset();
}

void Layer::unwatch(const Lock& /*lock*/, Node& directory) {
  const int watch = std::exchange(directory.directory->watch, Directory::kNotTried);
  if (watch < 0) return;
  auto entry = watched_.find(watch);
  while (entry->second != &directory) ++entry;
  watched_.erase(entry);
  if (!watched_.contains(watch)) watcher_.remove(watch);
}

bool Layer::update_source(const Lock& lock, Node& directory) {
  auto source = workspace_path(directory);
  if (source == directory.directory->source) return false;
  unwatch(lock, directory);
  directory.directory->source = std::move(source);
  directory.directory->extra_subdirectories.reset();
  directory.directory->listing.reset();
  directory.fresh = !directory.borrows();
  if (assumed_ && directory.cached) listener_.node_changed(directory, true);
  directory.cached = false;
  ++directory.generation;
  return true;
}

// Brings the attributes of a node that borrows up to date. One that has left the workspace keeps its last.
void Layer::refresh(Lock& lock, Node& node) {
  if (node.directory) watch(lock, node);
  if (node.fresh || !node.borrows()) return;
  const auto path = workspace_path(node);
  if (!path) return;
  const Record* record = node.record;
  const auto origin = record != nullptr ? record->origin : std::nullopt;
  const SharedFd fd = node.file ? node.file->fd : nullptr;
  const uint32_t generation = node.generation;
  poller_.poke();
  auto live = unlocked(lock, [&] {
    if (fd) return std::optional(workspace_.stat(fd));
    return origin ? data_.stat(*origin, workspace_) : workspace_.stat(*path);
  });
  if (node.record == record && read_through_another_name(lock, node, live) && node.record == record &&
      record->origin != origin)
    return refresh(lock, node);
  if (node.record != record || !node.borrows()) return;
  if (record == nullptr && live && node.directory) take_over_directory(lock, *path, *live);
  if (record == nullptr && (!live || live->identity != node.version.identity) && node.parent != nullptr) {
    node.attributes().links = 0;
    return;
  }
  if (!live) return;
  // An open file may be a kept copy, whose identity and attributes are not the origin's.
  if (fd && record != nullptr && live->identity != node.version.identity) return;
  learn(lock, node, *live);
  const bool tracked = node.directory ? node.directory->is_tracked()
                                      : record == nullptr && node.named && node.parent->directory->is_tracked() &&
                                            live->attributes.links == 1;
  node.fresh = tracked && generation == node.generation;
}

void Layer::learn(const Lock& lock, Node& node, const Version& live) {
  if (node.record != nullptr && is_borrowed_link(*node.record) && !node.is_orphan()) {
    const Version& counted = node.record->origin->version;
    // The count of a record stays at 2 for a file that is down to one name.
    const bool is_news =
        live.attributes.links > 1 || counted.attributes.links > 2 || live.attributes.ctime > node.attributes().ctime;
    if (live.identity == counted.identity && live.attributes.links != counted.attributes.links && is_news)
      save_links(lock, *node.record, live);
  }
  const Version shown{live.identity,
                      node.record != nullptr ? merge_attributes(*node.record, live.attributes) : live.attributes};
  if (!node.version.untouched_in(shown)) {
    const bool was_cached = node.cached || node.file;
    if (assumed_ && node.is_file()) {
      node.has_stale_pages |= was_cached;
      node.was_resized |= shown.attributes.size != node.attributes().size;
      if (node.version.identity != live.identity) assumed_->drop_anchor(lock, node);
    }
    node.cached = node.filled = node.noted = node.lacks_xattrs = false;
    if (node.file) {
      node.file->size_surprised |= shown.attributes.size != node.attributes().size;
      if (node.version.identity != live.identity) keep_descriptor(lock, node, nullptr);
    }
    if (was_cached || S_ISLNK(shown.attributes.mode)) listener_.node_changed(node, true);
  }
  node.version = shown;
}

void Layer::on_events(std::span<const DirectoryWatcher::Event> events) {
  using Event = DirectoryWatcher::Event;
  Lock lock = enter();
  std::vector<Pin> directories;
  std::vector<std::string> made;
  for (const Event& event : events) {
    if (event.kind == Event::root) {
      follow_root(lock);
      continue;
    }
    if (event.kind == Event::everything) {
      workspace_.forget_directories();
      invalidate_tree(lock, root());
      if (companion_) companion_->workspace_changed("");
      continue;
    }
    const auto [first, last] = watched_.equal_range(event.watch);
    for (auto entry = first; entry != last; ++entry) directories.emplace_back(*this, entry->second);
    if (event.is_made && !event.is_directory && !directories.empty()) {
      if (const auto& source = directories[0]->directory->source) made.push_back(join(*source, event.name));
    }
    for (const Pin& directory : directories) on_event(lock, *directory, event);
    directories.clear();
  }
  if (!made.empty()) look_for_new_links(lock, made);
  // At once for a name that came or went: a new ref may lead to objects in a directory that both sides have made.
  const auto is_about_names = [](const Event& event) { return event.kind != Event::content; };
  if (std::any_of(events.begin(), events.end(), is_about_names)) recheck_queued(lock);
}

// A file's own directory hears neither of a link that is made to it, nor of a write through that link.
void Layer::look_for_new_links(Lock& lock, const std::vector<std::string>& paths) {
  poller_.poke();
  std::vector<Version> linked;
  unlocked(lock, [&] {
    for (const std::string& path : paths) {
      const auto version = workspace_.stat(path);
      if (version && version->attributes.links > 1) linked.push_back(*version);
    }
  });
  for (const Version& version : linked) {
    Node* node = nodes_.find(state_.match(version).id);
    if (node != nullptr && node->fresh && node->borrows()) invalidate(lock, *node, false);
  }
}

void Layer::on_event(const Lock& lock, Node& directory, const DirectoryWatcher::Event& event) {
  using Event = DirectoryWatcher::Event;
  const Name name(event.name);
  if (event.kind == Event::directory || (event.kind == Event::entry && event.is_directory))
    workspace_.forget_directories();
  if (event.kind == Event::directory) return invalidate_tree(lock, directory);
  if (name.empty()) return invalidate(lock, directory, false);

  // A directory of a pinned base holds still, but the ignored files in it are now another's.
  const auto& own_source = directory.directory->source;
  const bool holds_still = own_source && workspace_.holds_still(*own_source, name, event.is_directory);
  if (holds_still && !event.is_directory) return;

  tell_companion_of_event(lock, directory, name);
  if (!holds_still) notice_event(lock, directory, event);
  recheck_soon(lock, directory, name);
  // mv d e; mkdir d. Only e is watched, and the new d may have a file that stands for this one.
  if (const auto& source = directory.directory->source; source && state_.claim(*source, name) != nullptr) {
    if (state_.find(*source) != directory.record) recheck_origin_soon(lock, join(*source, name));
  }
  ++directory.generation;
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

void Layer::invalidate(const Lock& /*lock*/, Node& node, bool content) {
  ++node.generation;
  if (node.borrows()) node.fresh = node.lacks_xattrs = false;
  if (content) {
    node.cached = node.filled = node.noted = false;
    if (node.directory) node.directory->listing.reset();
  }
  listener_.node_changed(node, content);
}

void Layer::invalidate_name(const Lock& /*lock*/, Node& directory, Name name) {
  const auto& children = directory.directory->children;
  const auto child = children.find(std::string_view(name));
  if (child == children.end()) return;
  if (child->second != nullptr && !child->second->borrows() && state_.child(directory.id, name) != nullptr) return;
  listener_.name_changed(directory, name);
  if (child->second == nullptr) return nodes_.detach(directory, name);
  NodeTable::distrust(directory, name);
}

// For a directory whose path may now lead to another. Watches are set again as they are needed.
void Layer::invalidate_tree(const Lock& lock, Node& directory) {
  std::vector<Node*> pending{&directory};
  while (!pending.empty()) {
    Node& next = *pending.back();
    pending.pop_back();
    unwatch(lock, next);
    update_source(lock, next);
    invalidate(lock, next, true);
    std::vector<std::string> names;
    for (const auto& [name, node] : next.directory->children) {
      names.push_back(name);
      if (node == nullptr) continue;
      if (node->record != nullptr) recheck_soon(lock, next, Name(name));
      if (node->directory) {
        pending.push_back(node);
      } else if (node->borrows()) {
        // An open file keeps its pages until a look shows that it was changed rather than replaced.
        // One with an anchor can read them again, which also notes it as opened under the path that it has now.
        invalidate(lock, *node, !node->file || node->anchor);
      }
    }
    for (const auto& name : names) invalidate_name(lock, next, Name(name));
  }
  poller_.poke();
}

// The kernel asks about an open file only now and then, so where no watch reports on one we look ourselves.
bool Layer::poll_unwatched() {
  workspace_.forget_directories();
  Lock lock = enter();
  second_looks_lately_ = 0;
  const bool is_any_assumed_open = assumed_ && assumed_->close_idle(lock);
  const bool is_any_done_ahead = ahead_ && ahead_->drop_if_idle(lock);
  recheck_queued(lock);
  std::vector<Pin> files;
  for (Node* node : open_files_) {
    if (!node->fresh && node->borrows() && node->attributes().links > 0) files.emplace_back(*this, node);
  }
  for (const Pin& file : files) refresh(lock, *file);
  return !files.empty() || !put_off_.empty() || is_any_assumed_open || is_any_done_ahead;
}

}  // namespace stage::layer
