#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/path.h"
#include "layer/node_index.h"

namespace stage::layer {

// Owns the nodes, and keeps their names, their references and the index by id consistent. Not thread-safe.
class NodeTable {
 public:
  // `retire` sees each node just before it is deleted.
  explicit NodeTable(std::function<void(Node&)> retire);
  ~NodeTable();

  Node& root() const { return *root_; }
  // The node that answers for an id.
  Node* find(NodeId id) const;
  // Without references, so take one before the lock is dropped.
  Node& add(NodeId id, const Version& version);
  // Makes it the node that answers for `id`. One that did before lives on, for whoever still holds it.
  void index(Node& node, NodeId id);
  void unindex(Node& node);
  // Has a node that is to be indexed by `id` show another inode number.
  void show_as(Node& node, uint64_t inode, NodeId id);
  // The node with another id that shows this number, if there is one.
  Node* borrower_of(NodeId number) const;
  void release(Node& node, uint64_t references = 1);

  static Node* child(const Node& directory, Name name);
  // A file with several links gains the name; any other node moves to it. ESTALE for a directory that would lie below
  // itself, as after a restore that turns a tree inside out, until the inner one has been looked up at its new place.
  void attach(Node& directory, Name name, Node& node);
  // Forgets a name, present or absent.
  void detach(Node& directory, Name name);
  // A hard link is reached in the workspace by its last name. This makes that one the last to be relied on.
  static void distrust(Node& directory, Name name);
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
  NodeIndex by_id_;
  std::unordered_map<uint64_t, Node*> lent_numbers_;
  std::unordered_set<Node*> unindexed_;
  size_t absent_names_ = 0;
  Node* root_;
};

// By its last name.
std::string view_path(const Node& node);
bool is_within(const Node& node, const Node& directory);
// Where its bytes, entries or attributes are in the workspace, if it borrows and that is known.
std::optional<std::string> workspace_path(const Node& node);
// Every path that a rule might know it by: its names, its origin, its former paths, and all that through each
// directory above it. The first is view_path.
std::vector<std::string> known_paths(const Node& node);
// False if its only known paths are its parent's with its name added.
bool has_paths_of_its_own(const Node& node);

}  // namespace stage::layer
