// Collecting notices, and turning each into the events that a watcher would have heard on a plain file system.

#include <unistd.h>

#include <algorithm>

#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

using Event = Announcement::Event;

// Far more than an inotify queue holds, so a watcher that misses the rest has been told to look at everything.
constexpr size_t kMostNotices = 100'000;

uint32_t type_of(const Node& node) {
  return node.attributes().mode & S_IFMT;
}

// To announce that a name came or went, the kernel's entry for it is torn down and made again. That must not happen
// under programs that work in the directory, or under mounts in it.
bool is_in_use(const Node* node) {
  return node != nullptr && node->directory && !node->directory->children.empty();
}

void add_event(Announcement& announcement, Event::Kind kind, Node& node) {
  announcement.events.push_back({kind, &node, node.attributes().mode});
  announcement.held.push_back(&node);
  ++node.references;
}

// For a name that leads to the same kind of thing as before.
void add_change(const Notice& notice, Node& node, Announcement& announcement) {
  const Attributes& now = node.attributes();
  const auto& before = notice.attributes;
  if (!node.directory && (notice.is_rewritten || !before || before->size != now.size || before->mtime != now.mtime))
    add_event(announcement, Event::written, node);
  if (before && (before->mode != now.mode || before->uid != now.uid || before->gid != now.gid))
    add_event(announcement, Event::touched, node);
}

void add_way(const Notice& notice, Announcement& announcement) {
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
  const Lock lock(mutex_);
  notices_.wake = std::move(wake);
}

size_t Layer::count_notices() {
  const Lock lock(mutex_);
  return notices_.queue.size();
}

void Layer::notice(const Lock& /*lock*/, Notice notice) {
  if (!notices_.wake || notices_.queue.size() >= kMostNotices) return;
  const auto [entry, is_new] = notices_.by_name.try_emplace({notice.directory, notice.name});
  if (!is_new) {
    // The first one says what watchers last heard of.
    entry->second->is_rewritten |= notice.is_rewritten;
    return;
  }
  ++notice.directory->references;
  if (notice.node != nullptr) ++notice.node->references;
  entry->second = &notices_.queue.emplace_back(std::move(notice));
  if (notices_.queue.size() == 1) notices_.wake();
}

// For an edit of the user's, before the nodes hear of it.
void Layer::notice_event(const Lock& lock, Node& directory, const DirectoryWatcher::Event& event) {
  const Name name(event.name);
  const auto& source = directory.directory->source;
  if (!notices_.wake || !source || workspace_.is_hidden(*source, name) || is_masked(*source, name)) return;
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
  notice(lock, std::move(made));
}

// For a directory whose workspace entries have all been replaced.
void Layer::notice_known_names(const Lock& lock, Node& directory) {
  for (const auto& [name, node] : directory.directory->children) {
    notice(lock, node != nullptr ? notice_of(directory, name, *node) : Notice{&directory, name});
  }
}

// For a directory that has begun to show the workspace's entries beside its own.
void Layer::notice_workspace_names(Lock& lock, Node& directory) {
  const auto source = directory.directory->source;
  if (!notices_.wake || !source) return;
  for (DirectoryEntry& entry : unlocked(lock, [&] { return workspace_.list(*source); })) {
    const Name name(entry.name);
    if (state_.child(directory.id, name) == nullptr && state_.claim(*source, name) == nullptr)
      notice(lock, {&directory, std::move(entry.name)});
  }
}

Announcement Layer::take_announcement() {
  Lock lock = enter();
  if (notices_.queue.empty()) return {};
  Notice notice = std::move(notices_.queue.front());
  notices_.queue.pop_front();
  notices_.by_name.erase({notice.directory, notice.name});
  const Pin directory(*this, notice.directory);
  const Pin old(*this, notice.node);
  --directory->references;
  if (old) --old->references;

  if (notice.workspace_path) {
    const auto version = unlocked(lock, [&] { return workspace_.stat(*notice.workspace_path); });
    if (version) notice.attributes = version->attributes;
    notice.type = version ? version->attributes.mode & S_IFMT : 0;
  }
  const Name name(notice.name);
  const Node* in_use = is_in_use(NodeTable::child(*directory, name)) ? NodeTable::child(*directory, name) : nullptr;
  const Pin now = resolve(lock, *directory, name);
  if (now) refresh(lock, *now);

  Announcement announcement;
  // Only this function holds an old node that the kernel has forgotten, so nobody watches it.
  const bool is_replaced =
      now && notice.type != 0 &&
      (S_ISDIR(notice.type) != S_ISDIR(type_of(*now)) || (old && old.get() != now.get() && old->references > 1));
  if (!now) {
    if (notice.type != 0) add_removal(lock, notice, announcement);
  } else if (notice.type != 0 && !is_replaced) {
    add_change(notice, *now, announcement);
  } else if (now.get() == in_use) {
    add_event(announcement, Event::touched, *now);
  } else {
    if (is_replaced && old && old->is_file()) add_event(announcement, Event::written, *old);
    if (is_replaced) add_removal(lock, notice, announcement);
    add_event(announcement, Event::created, *now);
    if (now->is_file()) add_event(announcement, Event::written, *now);
  }
  if (!announcement.events.empty()) add_way(notice, announcement);
  return announcement;
}

// A watcher of the file itself hears only of the removal of its own node.
void Layer::add_removal(const Lock& /*lock*/, const Notice& notice, Announcement& announcement) {
  Node* old = notice.node;
  if (old != nullptr && (!old->directory || old->removed)) return add_event(announcement, Event::removed, *old);
  // The kernel never lets a removed directory be used again, and this one may have moved or may come back.
  if (old != nullptr && !old->named) add_event(announcement, Event::touched, *old);
  const Version version{.attributes = {.mode = notice.type | S_IRWXU, .uid = geteuid(), .gid = getegid(), .links = 1}};
  // Under an id that no file has, so that it displaces no node.
  Node& stand_in = nodes_.add(~NodeId{0}, version);
  nodes_.unindex(stand_in);
  stand_in.removed = true;
  add_event(announcement, Event::removed, stand_in);
}

Stat Layer::recall(Node& directory, Name name, Node& node) {
  const Lock lock = enter();
  const Node* present = NodeTable::child(directory, name);
  if (present != &node && (is_in_use(present) || (node.directory && node.named))) throw Errno(ESTALE);
  Stat stat = stat_of(lock, node);
  // The kernel takes this name off the count when it is removed, and ends a file's watches at 0.
  if (present != &node) stat.attributes.links = node.named ? stat.attributes.links + 1 : 1;
  stat.attributes.links = std::max(stat.attributes.links, 1U);
  ++node.references;
  return stat;
}

}  // namespace stage::layer
