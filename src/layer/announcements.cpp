// Making notices for the user's edits, and turning each notice into the inotify events that a plain file system would
// have raised.

#include <unistd.h>

#include <algorithm>

#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

uint32_t type_of(const Node& node) {
  return node.attributes().mode & S_IFMT;
}

// To announce that a name came or went, the kernel's entry for it is torn down and made again. That must not happen to
// a directory that programs may be working in, or that has mounts in it.
bool is_in_use(const Node* node) {
  return node != nullptr && node->directory && !node->directory->children.empty();
}

void add_event(Announcement& announcement, Announcement::Event::Kind kind, Node& node) {
  announcement.events.push_back({kind, &node, node.attributes().mode});
  announcement.held.push_back(&node);
  ++node.references;
}

// Adds the events for a name that still leads to the same kind of file.
void add_change(const Notice& notice, Node& node, Announcement& announcement) {
  const Attributes& now = node.attributes();
  const auto& before = notice.attributes;
  if (!node.directory && (notice.is_rewritten || !before || before->size != now.size || before->mtime != now.mtime))
    add_event(announcement, Announcement::Event::written, node);
  if (before && (before->mode != now.mode || before->uid != now.uid || before->gid != now.gid))
    add_event(announcement, Announcement::Event::touched, node);
}

void add_path(const Notice& notice, Announcement& announcement) {
  announcement.way.push_back({notice.directory, notice.name});
  for (const Node* at = notice.directory; at->parent != nullptr; at = at->parent) {
    announcement.way.push_back({at->parent, at->name});
  }
  std::reverse(announcement.way.begin(), announcement.way.end());
  for (const Announcement::Place& place : announcement.way) {
    announcement.held.push_back(place.directory);
    ++place.directory->references;
  }
}

}  // namespace

void Layer::collect_notices(std::function<void()> wake) {
  const LayerLock lock(mutex_, LayerLock::DuringPause());
  notices_.start(lock, std::move(wake));
}

size_t Layer::count_notices() {
  const LayerLock lock(mutex_, LayerLock::DuringPause());
  return notices_.size(lock);
}

// Adds the notice for an edit of the user's. Call it before the nodes are invalidated, while they still show the old
// state.
void Layer::notice_event(const LayerLock& lock, Node& directory, const DirectoryWatcher::Event& event) {
  const Name name(event.name);
  const auto& source = directory.directory->source();
  if (!notices_.is_started(lock) || !source || workspace_.is_hidden(*source, name) || is_masked(*source, name)) return;
  const Record* staged = state_.child(directory.id, name);
  const bool is_covered = staged != nullptr ? !staged->borrows() || staged->origin->path != join(*source, name)
                                            : state_.claim(*source, name) != nullptr;
  if (is_covered) return;

  Notice made{&directory, std::string(name)};
  Node* node = NodeTable::child(directory, name);
  if (node != nullptr && (!event.is_made || staged != nullptr)) {
    made = notice_of(directory, name, *node);
  } else if (event.is_gone || event.kind != DirectoryWatcher::Event::entry) {
    made.type = event.is_directory ? S_IFDIR : S_IFREG;
  }
  made.is_rewritten = event.kind == DirectoryWatcher::Event::content;
  notices_.add(lock, std::move(made));
}

// Adds a notice for each workspace entry of a staged directory that has just begun to show those beside its own.
void Layer::notice_workspace_names(LayerLock& lock, Node& directory) {
  const auto source = directory.directory->source();
  if (!notices_.is_started(lock) || !source) return;
  for (DirectoryEntry& entry : freshness_.read_workspace(lock, [&] { return workspace_.list(*source); })) {
    const Name name(entry.name);
    if (state_.child(directory.id, name) == nullptr && state_.claim(*source, name) == nullptr)
      notices_.add(lock, {&directory, std::move(entry.name)});
  }
}

Announcement Layer::take_announcement() {
  LayerLock lock(mutex_);
  if (notices_.size(lock) == 0) return {};
  Notice notice = notices_.take(lock);
  const Pin directory(nodes_, notice.directory);
  const Pin old(nodes_, notice.node);

  if (notice.workspace_path) {
    const auto version = freshness_.read_workspace(lock, [&] { return workspace_.stat(*notice.workspace_path); });
    if (version) notice.attributes = version->attributes;
    notice.type = version ? version->attributes.mode & S_IFMT : 0;
  }
  const Name name(notice.name);
  const Node* in_use = is_in_use(NodeTable::child(*directory, name)) ? NodeTable::child(*directory, name) : nullptr;
  const Pin now = resolve(lock, *directory, name);
  if (now) freshness_.refresh(lock, *now);

  Announcement announcement;
  // If only this function holds the old node, the kernel has forgotten it, so nobody can be watching it.
  const bool is_replaced =
      now && notice.type != 0 &&
      (S_ISDIR(notice.type) != S_ISDIR(type_of(*now)) || (old && old.get() != now.get() && old->references > 1));
  if (!now) {
    if (notice.type != 0) add_removal(lock, notice, announcement);
  } else if (notice.type != 0 && !is_replaced) {
    add_change(notice, *now, announcement);
  } else if (now.get() == in_use) {
    add_event(announcement, Announcement::Event::touched, *now);
  } else {
    if (is_replaced && old && old->is_file()) add_event(announcement, Announcement::Event::written, *old);
    if (is_replaced) add_removal(lock, notice, announcement);
    add_event(announcement, Announcement::Event::created, *now);
    if (now->is_file()) add_event(announcement, Announcement::Event::written, *now);
  }
  if (!announcement.events.empty()) add_path(notice, announcement);
  return announcement;
}

// A program that watches the file itself gets IN_DELETE_SELF only if that very node is removed, so use it where
// possible.
void Layer::add_removal(const LayerLock& lock, const Notice& notice, Announcement& announcement) {
  Node* old = notice.node;
  if (old != nullptr && (!old->directory || old->is_removed()))
    return add_event(announcement, Announcement::Event::removed, *old);
  // The kernel never lets a removed directory be used again, and this one may only have moved, or may come back. So a
  // stand-in is removed in its place.
  if (old != nullptr && !old->is_named()) add_event(announcement, Announcement::Event::touched, *old);
  const Version version{.attributes = {.mode = notice.type | S_IRWXU, .uid = geteuid(), .gid = getegid(), .links = 1}};
  // The stand-in gets an id that no file has, so that it displaces no node.
  Node& stand_in = nodes_.add(~NodeId{0}, version);
  nodes_.unindex(stand_in);
  StagedTree::mark_removed(lock, stand_in);
  add_event(announcement, Announcement::Event::removed, stand_in);
}

Stat Layer::recall(Node& directory, Name name, Node& node) {
  const LayerLock lock(mutex_);
  const Node* present = NodeTable::child(directory, name);
  if (present != &node && (is_in_use(present) || (node.directory && node.is_named()))) throw Errno(ESTALE);
  Stat stat = stat_of(lock, node);
  // The kernel lowers the link count when it removes this name, and ends the file's watches if that reaches 0. So a
  // file that still has another name needs one more.
  if (present != &node) stat.attributes.links = node.is_named() ? stat.attributes.links + 1 : 1;
  stat.attributes.links = std::max(stat.attributes.links, 1U);
  ++node.references;
  return stat;
}

}  // namespace stage::layer
