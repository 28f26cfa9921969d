#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/ticker.h"
#include "layer/directory_watcher.h"
#include "layer/notices.h"
#include "layer/open_files.h"
#include "layer/recheck_queue.h"
#include "layer/staged_tree.h"

namespace stage::layer {

// Keeps the nodes up to date with a workspace that the user is changing. It owns each node's FreshnessPart, and each
// directory's source and inotify watch.
//
// A node is *fresh* while a watch would report any change to it, and is then answered from memory. When a change is
// reported the node is *invalidated*, and its next use *refreshes* it from the workspace. A node that no watch covers
// never becomes fresh, so each use refreshes it, and it is polled while it is open.
class Freshness {
 public:
  // `on_events` gets what the watches report, on a thread of its own and without the lock.
  Freshness(const Workspace& workspace, const DataStore& data, NodeTable& nodes, StagedTree& tree, OpenFiles& files,
            RecheckQueue& rechecks, NoticeQueue& notices, CacheListener& listener, Ticker& poller,
            DirectoryWatcher::Handler on_events);

  // Reading the workspace.

  template <typename Value>
  struct Checked {
    Value value;
    bool is_current;  // false if what was read may be out of date already
  };
  // Runs `read` without the lock, so that a slow disk holds up no other request. Anything may change meanwhile, so
  // `still_holds` is then called with the lock held again, to test whatever the read relied on. Returns a Checked or,
  // if `read` returns nothing, just the result of that test.
  template <typename Read, typename Check>
  auto read_workspace(LayerLock& lock, Read read, Check still_holds) {
    // The read may leave directory descriptors in Workspace's cache, which the poller closes.
    poller_.poke();
    if constexpr (std::is_void_v<decltype(read())>) {
      lock.unlocked(std::move(read));
      return still_holds();
    } else {
      auto value = lock.unlocked(std::move(read));
      return Checked<decltype(value)>{std::move(value), still_holds()};
    }
  }
  // For a read that relies on nothing, or whose caller drops the lock again before it tests the result.
  template <typename Read>
  auto read_workspace(LayerLock& lock, Read read) {
    return read_workspace(lock, std::move(read), [] { return true; }).value;
  }
  // The usual test: a function that is true for as long as nothing outside the view has changed the node.
  static auto unchanged(const Node& node) {
    return [&node, before = node.generation()] { return node.generation() == before; };
  }
  // Counts the edits that verbs have made. Work that spans one must start again, since it may have changed any node.
  uint32_t outside_edits(const LayerLock& /*lock*/) const { return outside_edits_; }
  void note_outside_edit(const LayerLock& lock);
  // Calls Workspace::forget_directories(), and closes the descriptors after the lock is dropped.
  void forget_directories(const LayerLock& lock) const { lock.release_after_unlock(workspace_.forget_directories()); }

  // Watches: freshness.cpp.

  // Watches a directory's source, unless that has been tried already.
  void watch(LayerLock& lock, Node& directory) {
    if (directory.directory->watch_ == Directory::kNotTried && directory.directory->source_) add_watch(lock, directory);
  }
  void unwatch(const LayerLock& lock, Node& directory);
  // The directories that an event is about. There are several if they have the same source.
  std::vector<Pin> watched_by(const LayerLock& lock, int watch);
  // Sets a directory's source from its record and its name. True if that changed it.
  bool update_source(const LayerLock& lock, Node& directory);
  // These three need no lock. See DirectoryWatcher.
  bool has_reported_everything() const { return watcher_.is_idle(); }
  void watch_root_path() { watcher_.watch_root_path(); }
  void stop_watching() { watcher_.stop(); }

  // Invalidating: freshness.cpp. Each also tells the kernel what to forget.

  // The node's attributes may have changed. With `content`, so may its bytes or its listing.
  void invalidate(const LayerLock& lock, Node& node, bool content);
  // The workspace's entry at this name may have come, gone or been replaced.
  void invalidate_name(const LayerLock& lock, Node& directory, Name name);
  // The directory's path may now lead to another directory, so nothing that is known under it can be trusted.
  void invalidate_tree(const LayerLock& lock, Node& directory);
  // The name is known not to lead to its node any more.
  void withdraw_name(const LayerLock& lock, Node& directory, Name name);
  // Invalidates what a watch has reported as changed at a name in the directory.
  void invalidate_reported(const LayerLock& lock, Node& directory, const DirectoryWatcher::Event& event);
  // StagedTree::bind() calls this when it has given a node a record. `borrowed` is whether the node borrowed before.
  static void note_new_record(const LayerLock& lock, Node& node, bool borrowed);

  // Refreshing: refresh.cpp.

  // Brings a borrowing node's attributes up to date. A node whose file has left the workspace keeps its last ones.
  void refresh(LayerLock& lock, Node& node);
  // Takes in `live`, which is what the workspace has just said about the file that the node borrows.
  void learn(const LayerLock& lock, Node& node, const Version& live);
  // The same, for a lookup that has found the node in its parent's source. Unless the parent `was_unchanged` during
  // the lookup, the node does not become fresh.
  void learn_from_lookup(const LayerLock& lock, Node& node, const Version& live, bool was_unchanged);
  Xattrs xattrs(LayerLock& lock, Node& node);
  // A file can be written through a hard link in an unwatched directory, which no watch reports. So even a fresh file
  // gets a *second look* when it is used, unless `most` files have had one since the poller's last round.
  bool take_second_look(const LayerLock& /*lock*/, uint32_t most) { return second_looks_++ < most; }
  void allow_second_looks(const LayerLock& /*lock*/) { second_looks_ = 0; }
  // Refreshes the open files that no watch covers. False if there are none.
  bool poll_open_files(LayerLock& lock);

  // Hard links: hard_links.cpp.

  // If the record's inode has left its origin's path but is still at the workspace path `path`, makes that its origin.
  // True if the state was changed.
  bool read_through(LayerLock& lock, const Record& record, const std::string& path);
  // Tries that with each name that the kernel has for the node. `live` is what is now at the origin's path.
  bool read_through_another_name(LayerLock& lock, Node& node, const std::optional<Version>& live);
  // Invalidates the files to which these newly made workspace paths are hard links.
  void look_for_new_links(LayerLock& lock, const std::vector<std::string>& paths);

  // A replaced workspace: replaced_root.cpp.

  // If another directory has taken the workspace's path, makes the view show that one, and returns true.
  bool follow_root(const LayerLock& lock);
  // If `live` is the new directory at a path that had a node before the workspace was replaced, gives it that node.
  void take_over_directory(const LayerLock& lock, const std::string& path, const Version& live);
  bool has_outdated_directories(const LayerLock& /*lock*/) const { return !outdated_directories_.empty(); }

  // After an apply, a node may show another inode number than its id. If `number` is about to mean another file again,
  // this makes the node that shows it give it up.
  void take_back_number(const LayerLock& lock, NodeId number);

 private:
  void add_watch(LayerLock& lock, Node& directory);
  void remove_watch_if_unused(const LayerLock& lock, int watch);
  void save_link_count(const LayerLock& lock, Record record, const Version& live);

  const Workspace& workspace_;
  const DataStore& data_;
  NodeTable& nodes_;
  StagedTree& tree_;
  const State& state_;
  OpenFiles& files_;
  RecheckQueue& rechecks_;
  NoticeQueue& notices_;
  CacheListener& listener_;
  Ticker& poller_;

  // The layer's lock guards the next five.
  std::unordered_multimap<int, Node*> watched_;
  StringMap<Node*> outdated_directories_;  // see follow_root(); by workspace path, each with a reference
  uint64_t watch_removals_ = 0;
  uint32_t outside_edits_ = 0;
  uint32_t second_looks_ = 0;

  DirectoryWatcher watcher_;  // last, since its thread starts at once
};

}  // namespace stage::layer
