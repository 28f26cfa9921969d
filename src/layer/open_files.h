#pragma once

#include <deque>
#include <memory>
#include <unordered_set>

#include "data/area.h"
#include "layer/layer_lock.h"
#include "layer/node_table.h"
#include "layer/requests.h"
#include "layer/space.h"

namespace stage::layer {

// Owns each node's FilePart: who has the file open, the descriptors that are kept for it, and what the kernel has
// cached of it. It keeps the descriptors within a budget, and closes them only after the layer's lock is dropped.
class OpenFiles {
 public:
  // The right to change a file's bytes, which one thread has at a time. Like the next two, it must be destroyed while
  // the lock is held.
  class Changing {
   public:
    // Waits for another thread's change or fill to end.
    Changing(LayerLock& lock, Node& node);
    Changing(const Changing&) = delete;
    ~Changing();

   private:
    const LayerLock& lock_;
    Node& node_;
  };

  // Says that the thread with that right is writing to the node's LargeFile, which is then ahead of its record.
  class Writing {
   public:
    Writing(const LayerLock& /*lock*/, Node& node) : node_(node) { node.is_writing_ = true; }
    Writing(const Writing&) = delete;
    ~Writing() { node_.is_writing_ = false; }

   private:
    Node& node_;
  };

  // Says that a thread is pushing a file's bytes into the kernel's cache. Opens and changes wait meanwhile: a reader
  // could lock the pages that are being pushed, and a writer's bytes would be overwritten.
  class Filling {
   public:
    Filling(const LayerLock& lock, Node& node) : lock_(lock), node_(node) { node.is_filling_ = true; }
    Filling(const Filling&) = delete;
    ~Filling();

   private:
    const LayerLock& lock_;
    Node& node_;
  };
  static void wait_for_fill(LayerLock& lock, const Node& node) {
    lock.wait_until([&] { return !node.is_filling(); });
  }

  // `budget` is how many descriptors may be kept for open files.
  OpenFiles(const Workspace& workspace, const DataStore& data, Area& area, Space& space, NodeTable& nodes,
            CacheListener& listener, size_t budget)
      : workspace_(workspace),
        data_(data),
        area_(area),
        space_(space),
        nodes_(nodes),
        listener_(listener),
        budget_(budget) {}

  // Open handles.

  const std::unordered_set<Node*>& all(const LayerLock& /*lock*/) const { return open_; }
  // Counts a new handle, and decides whether it bypasses the kernel's cache.
  Opened add_opener(const LayerLock& lock, Node& node, const OpenRequest& request);
  // The first half of closing a handle. True if it was the file's last writer.
  static bool remove_writer(const LayerLock& lock, Node& node, const Opened& opened);
  // The second half. The last opener takes the file's descriptors with it.
  void remove_opener(const LayerLock& lock, Node& node);
  // Call this before a node is deleted. It is still open if the kernel dropped the connection.
  void retire(const LayerLock& lock, Node& node);

  // Descriptors.

  // Keeps the descriptor of the file that an open node borrows from, if the budget allows. Null drops the one it has.
  void keep_descriptor(const LayerLock& lock, Node& node, SharedFd fd);
  // Opens a node's own bytes, whose blob must have a map. Null if the record changed while the map was being read.
  std::shared_ptr<LargeFile> open_large_file(LayerLock& lock, Node& node);
  // Keeps `file` for as long as the node is open.
  void keep_large_file(const LayerLock& lock, Node& node, std::shared_ptr<LargeFile> file);
  // Hands a file that is no longer open to Area::remember().
  void put_away(const LayerLock& lock, std::shared_ptr<LargeFile> file);

  // The kernel's cache.

  static void set_cached(const LayerLock& /*lock*/, Node& node, bool is_cached) { node.is_cached_ = is_cached; }
  // Records whether an attempt to fill the kernel's cache with the file has worked.
  static void set_filled(const LayerLock& /*lock*/, Node& node, bool is_filled) {
    node.is_cached_ = node.is_filled_ = is_filled;
  }
  // Call this when the file's size changes, since the kernel may then lack some of its pages.
  static void forget_filled(const LayerLock& /*lock*/, Node& node) { node.is_filled_ = false; }
  static void mark_noted_as_opened(const LayerLock& /*lock*/, Node& node) { node.is_noted_as_opened_ = true; }
  // Call this at the end of an open. True if the kernel may keep the pages that it has.
  static bool keeps_cache_at_open(const LayerLock& lock, Node& node);
  // The contents may have changed outside the view, so nothing that is known about them counts any more.
  static void forget_contents(const LayerLock& /*lock*/, Node& node) {
    node.is_cached_ = node.is_filled_ = node.is_noted_as_opened_ = false;
  }
  // The workspace's file has changed, and node.version is about to become `next`. Tells the kernel if it must know.
  void note_new_version(const LayerLock& lock, Node& node, const Version& next);
  // A verb has changed what the node stands for, and perhaps its size.
  void note_outside_edit(const LayerLock& lock, Node& node);

  // For a view without opens: see AssumedOpens.

  // Call this before the first request.
  void assume_opens(const LayerLock& /*lock*/) { assumes_opens_ = true; }
  bool assumes_opens() const { return assumes_opens_; }
  bool may_be_open(const Node& node) const { return node.is_open() || (assumes_opens_ && node.is_file()); }
  // Counts a file as open, with a single handle however often this is called.
  void assume_open(const LayerLock& lock, Node& node, bool writes);
  // True if that handle counted as a writer until now.
  static bool end_assumed_writing(const LayerLock& lock, Node& node);
  static void mark_pages_stale(const LayerLock& lock, Node& node);
  // True if the kernel must drop the node's pages. The caller sees to that.
  static bool take_stale_pages(const LayerLock& lock, Node& node);

  size_t most_anchors() const;
  size_t count_anchors(const LayerLock& /*lock*/) const { return anchors_; }
  // Gives a node an anchor. At the limit, the node with the oldest one loses it.
  void keep_anchor(const LayerLock& lock, Node& node, Fd anchor);
  void drop_anchor(const LayerLock& lock, Node& node);
  // Gives an open node a descriptor by reopening its anchor. False if it has no anchor that leads to its file.
  bool reopen_from_anchor(const LayerLock& lock, Node& node);

 private:
  void close(const LayerLock& lock, Node& node);

  const Workspace& workspace_;
  const DataStore& data_;
  Area& area_;
  Space& space_;
  NodeTable& nodes_;
  CacheListener& listener_;
  const size_t budget_;

  // The layer's lock guards the rest.
  std::unordered_set<Node*> open_;
  size_t descriptors_ = 0;
  bool assumes_opens_ = false;
  std::deque<NodeId> anchored_;  // oldest first; some of them have lost their anchors since
  size_t anchors_ = 0;
};

}  // namespace stage::layer
