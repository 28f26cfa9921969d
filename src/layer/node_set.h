#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace stage::layer {

struct Node;

// A hash table of nodes, whose keys are in the nodes themselves; the caller supplies each hash. It uses open
// addressing, which takes a quarter of the memory of a standard map. That matters, since each file that the kernel
// knows is in two such tables.
class NodeSet {
 public:
  // The node with this hash for which `matches` is true, or null.
  template <typename Matches>
  Node* find(uint32_t hash, Matches matches) const {
    if (size_ == 0) return nullptr;
    for (size_t at = wrap(hash); tags_[at] != kFree; at = wrap(at + 1)) {
      if (tags_[at] == tag_of(hash) && matches(*nodes_[at])) return nodes_[at];
    }
    return nullptr;
  }
  void insert(uint32_t hash, Node& node);
  // False if the node was not in the table.
  bool erase(uint32_t hash, const Node& node);

  size_t size() const { return size_; }
  // All slots of the table. The free ones are null.
  const std::vector<Node*>& slots() const { return nodes_; }

 private:
  static constexpr uint32_t kFree = 0;

  static uint32_t tag_of(uint32_t hash) { return hash | 0x8000'0000; }
  size_t wrap(size_t slot) const { return slot & (tags_.size() - 1); }
  void fill_slot(uint32_t tag, Node& node);

  // A slot is a tag and a node. The tags lie apart, so that a search reads little memory and touches no other node.
  std::vector<uint32_t> tags_;
  std::vector<Node*> nodes_;
  size_t size_ = 0;
};

}  // namespace stage::layer
