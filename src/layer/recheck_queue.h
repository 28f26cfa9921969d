#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/ticker.h"
#include "layer/layer_lock.h"
#include "layer/node_table.h"
#include "state/state.h"

namespace stage::layer {

// The staged entries that may have stopped being a change, and so may be able to follow the workspace again. After
// `echo x >> f; git checkout f`, f is one. The poller takes them from here and checks them (see following.cpp).
class RecheckQueue {
 public:
  RecheckQueue(const State& state, NodeTable& nodes, Ticker& poller) : state_(state), nodes_(nodes), poller_(poller) {}

  // False if this entry cannot follow the workspace. It is a coarser may_follow_workspace() that is fast enough to
  // call for every new file.
  bool could_follow(const LayerLock& lock, const Node& directory, Name name, const Record& record) const;

  // Queues a name, if it is staged and could follow.
  void add(const LayerLock& lock, Node& directory, Name name);
  // Queues a node's name. A file that is open for writing is left out, and is queued when it is closed.
  void add(const LayerLock& lock, const Node& node);
  // Queues the entry at a path, if the kernel knows its directory.
  void add_path(const LayerLock& lock, std::string_view path);
  // Handles a directory that the stage made inside an unwatched one. Nothing would report that the user has made it
  // too, and a program that works inside it never looks its name up. Queues it and returns true; false for any other.
  bool add_if_unwatched(const LayerLock& lock, const Node& directory);

  // Holds a name back until the command that began at `command` has ended.
  void postpone(const LayerLock& lock, Node& directory, Name name, Time command);
  bool has_postponed(const LayerLock& /*lock*/) const { return !postponed_.empty(); }
  // Queues the postponed names, unless `running` is still the command that they wait for.
  void resume_postponed(const LayerLock& lock, const std::optional<Time>& running);

  // Holds a name back until the poller's next round, which calls begin_round().
  void add_for_next_round(const LayerLock& lock, Node& directory, Name name);
  void begin_round(const LayerLock& /*lock*/) { queue_all(next_round_); }

  // Empties the queue, and returns each name with its directory.
  std::vector<std::pair<Pin, std::string>> take(const LayerLock& lock);

 private:
  using Names = std::set<std::pair<Node*, std::string>>;  // each holds a reference to its directory

  void insert(Names& names, Node& directory, Name name);
  void queue_all(Names& names);

  const State& state_;
  NodeTable& nodes_;
  Ticker& poller_;

  // The layer's lock guards the rest.
  Names queued_;
  Names next_round_;
  Names postponed_;
  Time postponed_for_;
};

}  // namespace stage::layer
