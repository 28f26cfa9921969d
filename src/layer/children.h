#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/hash.h"
#include "layer/node_set.h"

namespace stage::layer {

// The names in a directory that the kernel has been told of. Each leads to a node, or to null if the kernel knows the
// name to be absent. Only NodeTable changes them.
//
// Nearly every node has just one name, Node::name, which is not stored again here. Absent names and the names of hard
// links are stored.
class Children {
 public:
  size_t size() const { return singles_.size() + (others_ ? others_->size() : 0); }
  bool empty() const { return size() == 0; }
  // Nothing if the kernel has not been told of the name.
  std::optional<Node*> find(std::string_view name) const;
  // `visit` must not add or remove a name.
  void for_each(const std::function<void(const std::string& name, Node* node)>& visit) const;

 private:
  friend class NodeTable;

  // Adds a node under Node::name, which must not change until the name is removed or store_name() is called.
  void add_single(Node& node);
  void add(std::string_view name, Node* node);
  void store_name(Node& node);
  // Returns what find() would have.
  std::optional<Node*> remove(std::string_view name);
  Node* find_single(uint32_t hash, std::string_view name) const;

  NodeSet singles_;
  std::unique_ptr<StringMap<Node*>> others_;  // made when it is first needed
};

}  // namespace stage::layer
