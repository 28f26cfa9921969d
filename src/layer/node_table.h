#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/path.h"
#include "layer/node.h"
#include "state/state.h"

namespace stage::layer {

// Owns the nodes, and keeps their names, their references and the index by id consistent. Not thread-safe.
class NodeTable {
 public:
  // `retire` is called with each node just before it is deleted.
  explicit NodeTable(std::function<void(Node&)> retire);
  ~NodeTable();

  Node& root() const { return *root_; }
  // The node that has this id, or null.
  Node* find(NodeId id) const;
  // The node that the kernel knows at a path of the view, or null. It looks nothing up.
  Node* find_path(std::string_view path) const;
  // Makes a node. It has no references yet, so take one before the lock is dropped.
  Node& add(NodeId id, const Version& version);
  // Makes find(id) return this node. A node that had the id before lives on for whoever still holds it.
  void index(Node& node, NodeId id);
  void unindex(Node& node);
  // Sets the inode number that the view shows for a node whose id is, or is about to be, `id`. After an apply, this
  // lets a file keep the number that it had in the stage. If another node has borrowed that number, it shows `id`.
  void show_as(Node& node, uint64_t inode, NodeId id);
  // The node that shows this inode number although its id is another, or null.
  Node* borrower_of(NodeId number) const;
  void release(Node& node, uint64_t references = 1);

  static Node* child(const Node& directory, Name name);
  // Gives a node a name. A file with several links keeps its other names; any other node loses them. Throws ESTALE if a
  // directory would end up below itself. That can happen after a restore has turned a/b into b/a, until the inner
  // directory has been looked up at its new place.
  void attach(Node& directory, Name name, Node& node);
  // Forgets a name, whether it led to a node or was noted as absent.
  void detach(Node& directory, Name name);
  // The workspace's file behind a node is reached through the node's last name. For a hard link, this makes the given
  // name the last choice for that, because the workspace may have lost it.
  static void distrust(Node& directory, Name name);
  static void mark_superseded(Node& node) { node.is_superseded_ = true; }
  // Notes that the kernel will remember the name as absent. False if there are too many such names.
  bool note_absent(Node& directory, Name name);

  template <typename Visit>
  void for_each(Visit visit) const {
    for (Node* node : by_id_.slots()) {
      if (node != nullptr) visit(*node);
    }
    for (Node* node : unindexed_) visit(*node);
  }

 private:
  void detach_everywhere(Node& node);

  const std::function<void(Node&)> retire_;
  NodeSet by_id_;
  std::unordered_map<uint64_t, Node*> lent_numbers_;
  std::unordered_set<Node*> unindexed_;
  size_t absent_names_ = 0;
  Node* root_;
};

// Keeps a node alive while the layer's lock is dropped. It must be destroyed while the lock is held.
class Pin {
 public:
  // `node` may be null.
  Pin(NodeTable& nodes, Node* node) : nodes_(nodes), node_(node) {
    if (node_ != nullptr) ++node_->references;
  }
  Pin(Pin&& other) noexcept : nodes_(other.nodes_), node_(std::exchange(other.node_, nullptr)) {}
  ~Pin() {
    if (node_ != nullptr) nodes_.release(*node_);
  }

  explicit operator bool() const { return node_ != nullptr; }
  Node* get() const { return node_; }
  Node& operator*() const { return *node_; }
  Node* operator->() const { return node_; }

 private:
  NodeTable& nodes_;
  Node* node_;
};

// The record that the stage has at a name in this directory, or null.
inline const Record* staged_child(const State& state, const Node& directory, Name name) {
  return directory.has_entries() ? state.child(directory.id, name) : nullptr;
}

// A node's path in the view, by its last name.
std::string view_path(const Node& node);
bool is_within(const Node& node, const Node& directory);
// The workspace path that a node borrows from. Nothing if it does not borrow, or its parent shows no workspace
// directory.
std::optional<std::string> workspace_path(const Node& node);
// Every path by which a policy rule might match a node: its names, its origin and its former paths, and the same for
// each directory above it. The first is its view_path().
std::vector<std::string> known_paths(const Node& node);
// False if the node's known paths are just its parent's with its name added.
bool has_paths_of_its_own(const Node& node);

}  // namespace stage::layer
