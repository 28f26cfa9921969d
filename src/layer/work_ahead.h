#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "layer/requests.h"

namespace stage::layer {

class Layer;

// What a server does between two requests of a program that walks or searches the tree, while that program has the
// turn: it lists the directories that come next and examines their files, and gives the next small files to the
// kernel's cache. Nothing is counted or noted as opened before the kernel asks, and nothing is used that the workspace
// has changed since. It holds at most about 3 MiB, and nothing once the view has been idle for half a second.
//
// The functions that take no Lock are thread-safe.
class WorkAhead {
 public:
  using Lock = std::unique_lock<std::mutex>;

  // Both are called without the layer's lock.
  struct Means {
    std::function<bool(Node&)> may_read;
    std::function<bool(Node&, std::string_view bytes)> fill;  // as OpenRequest::fill
  };

  explicit WorkAhead(Layer& layer) : layer_(layer) {}

  // For the adapter.

  // Does a few microseconds of work, unless the disk is cold. False if there is none.
  bool step(const Means& means) noexcept;
  // Around each request for a part of a listing. `subdirectories` are the inode numbers of those in that part.
  void before_listing(Node& directory);
  void after_listing(Node& directory, std::span<const uint64_t> subdirectories, bool is_end);

  // For the layer.

  // What the workspace has at a name, if that was examined ahead for the listing which is being made.
  std::optional<Version> examined(const Lock& lock, Node& directory, Name name) const;
  // For an open that has had its file's bytes put into the kernel's cache.
  void note_first_read(const Lock& lock, const Node& node);
  // For an open: true if the file's bytes were put there ahead and are still right. The node is then marked as an
  // open that put them there itself would leave it.
  bool take_filled(Lock& lock, Node& node, const OpenRequest& request, Opened& opened);
  // For a node that is about to be deleted.
  void retire(const Lock& lock, Node& node);
  // Once in each round of the poller. False once nothing is held.
  bool drop_if_idle(const Lock& lock);

 private:
  // A directory that a walk is expected to list.
  struct Expected {
    NodeId id;
    NodeId parent;
    bool is_tried = false;
  };
  struct Listed {
    uint32_t generation = 0;  // the directory's
    uint32_t edits = 0;       // the layer's
    size_t names = 0;         // what it counts for against the budget
    uint64_t last_cookie = 0;
    bool is_confirmed = false;
    std::vector<std::pair<uint64_t, Version>> versions;  // by cookie
  };
  // The files of a directory that is being read.
  struct Order {
    NodeId directory;
    uint64_t last_read = 0;  // a cookie
    uint64_t last_tried = 0;
    std::optional<std::vector<std::pair<uint64_t, NodeId>>> files;  // by cookie
  };

  struct Filled {
    uint32_t generation;
    Version version;
    Digest digest;
  };

  // list_ahead.cpp
  bool list_next(Lock& lock, const Means& means);
  void list(Lock& lock, Node& directory);
  void examine_some(Lock& lock, Node& directory);
  bool is_current(const Node& directory, const Listed& listed) const;
  void drop_listed(const Lock& lock, Node& directory);

  // work_ahead.cpp
  bool fill_next(Lock& lock, const Means& means);
  void fill(Lock& lock, Node& node, const Means& means);
  void wake(const Lock& lock);

  Layer& layer_;
  std::atomic<bool> has_work_ = false;

  // All guarded by the layer's lock.
  bool is_stepping_ = false;
  bool was_used_ = false;          // since the poller's last round
  std::deque<Expected> expected_;  // the next first
  bool is_walking_ = false;
  std::unordered_map<Node*, Listed> listed_;
  size_t names_ = 0;
  Node* examining_ = nullptr;  // one of listed_
  std::deque<Order> orders_;   // the last one read first
  uint32_t reads_in_order_ = 0;
  std::unordered_map<Node*, Filled> filled_;
};

}  // namespace stage::layer
