#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "layer/requests.h"

namespace stage::layer {

class Layer;
class LayerLock;

// Read-ahead for programs that walk or search the tree, such as find and rg. While such a program is busy between two
// requests, the server lists the directories that come next and examines their files, and pushes the next small files
// into the kernel's cache. Nothing is counted, or noted as opened, before the kernel asks for it, and nothing is used
// that the workspace has changed since. It holds at most about 3 MiB, and drops that once the view has had no such
// request for half a second.
//
// The functions that take no LayerLock are thread-safe.
class WorkAhead {
 public:
  // What the adapter provides. Both functions are called without the layer's lock.
  struct Means {
    std::function<bool(Node&)> may_read;
    std::function<bool(Node&, std::string_view bytes)> fill;  // as OpenRequest::fill
  };

  explicit WorkAhead(Layer& layer) : layer_(layer) {}

  // The FUSE adapter calls these.

  // Does one step of the work, which takes a few microseconds unless the disk is cold. False if there was nothing to
  // do.
  bool step(const Means& means) noexcept;
  // Call these around each request for a part of a listing. `subdirectories` are the inode numbers of the directories
  // in that part.
  void before_listing(Node& directory);
  void after_listing(Node& directory, std::span<const uint64_t> subdirectories, bool is_end);

  // The layer calls these, with its lock held.

  // What the workspace has at a name, if that was examined ahead for the listing which is being made.
  std::optional<Version> examined(const LayerLock& lock, Node& directory, Name name) const;
  // Call this for an open that has filled the kernel's cache with its file. It learns the order in which files are
  // read.
  void note_first_read(const LayerLock& lock, const Node& node);
  // Call this at an open. True if the file's bytes were pushed into the kernel's cache ahead of it and are still right.
  // The node is then left as if the open had pushed them itself.
  bool take_filled(LayerLock& lock, Node& node, const OpenRequest& request, Opened& opened);
  // Call this before a node is deleted.
  void retire(const LayerLock& lock, Node& node);
  // Call this in each round of the poller. It drops everything if nothing was used since the last round, and then
  // returns false.
  bool drop_if_idle(const LayerLock& lock);

 private:
  // A directory that a walk is expected to list.
  struct Expected {
    NodeId id;
    NodeId parent;
    bool is_tried = false;
  };
  struct Listed {
    uint32_t generation = 0;  // the directory's generation when it was listed
    uint32_t edits = 0;       // Freshness::outside_edits() at that time
    size_t names = 0;         // how many names it counts for against the budget
    uint64_t last_cookie = 0;
    bool is_confirmed = false;
    std::vector<std::pair<uint64_t, Version>> versions;  // by cookie
  };
  // The files of a directory that is being read.
  struct Order {
    NodeId directory;
    uint64_t last_read = 0;  // the cookie of the file that was opened last
    uint64_t last_tried = 0;
    std::optional<std::vector<std::pair<uint64_t, NodeId>>> files;  // by cookie
  };

  struct Filled {
    uint32_t generation;
    Version version;
    Digest digest;
  };

  // list_ahead.cpp
  bool list_next(LayerLock& lock, const Means& means);
  void list(LayerLock& lock, Node& directory);
  void examine_some(LayerLock& lock, Node& directory);
  bool is_current(const LayerLock& lock, const Node& directory, const Listed& listed) const;
  void drop_listed(const LayerLock& lock, Node& directory);

  // work_ahead.cpp
  bool fill_next(LayerLock& lock, const Means& means);
  void fill(LayerLock& lock, Node& node, const Means& means);
  void wake(const LayerLock& lock);

  Layer& layer_;
  std::atomic<bool> has_work_ = false;

  // All guarded by the layer's lock.
  bool is_stepping_ = false;
  bool was_used_ = false;          // since the poller's last round
  std::deque<Expected> expected_;  // the one that is expected next comes first
  bool is_walking_ = false;
  std::unordered_map<Node*, Listed> listed_;
  size_t names_ = 0;
  Node* examining_ = nullptr;  // one of listed_
  std::deque<Order> orders_;   // the directory that was read from last comes first
  uint32_t reads_in_order_ = 0;
  std::unordered_map<Node*, Filled> filled_;
};

}  // namespace stage::layer
