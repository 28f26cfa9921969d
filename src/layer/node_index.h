#pragma once

#include <bit>
#include <vector>

#include "layer/node.h"

namespace stage::layer {

// A hash table of nodes by their id. It uses open addressing, which takes a third of the memory of a standard map. That
// matters, since it has an entry for each file that the kernel knows.
class NodeIndex {
 public:
  Node* find(NodeId id) const { return slots_[slot_of(id)]; }

  // Adds a node. Returns the one that had its id until now, or null.
  Node* put(Node& node) {
    if (3 * size_ >= 2 * slots_.size()) {
      for (Node* old : std::exchange(slots_, std::vector<Node*>(2 * slots_.size()))) {
        if (old != nullptr) slots_[slot_of(old->id)] = old;
      }
    }
    Node* displaced = std::exchange(slots_[slot_of(node.id)], &node);
    if (displaced == nullptr) ++size_;
    return displaced;
  }

  // The id must be in the table.
  void erase(NodeId id) {
    size_t hole = slot_of(id);
    for (size_t at = wrap(hole + 1); slots_[at] != nullptr; at = wrap(at + 1)) {
      // An entry that probed past the hole moves back into it, or a search would stop short of it.
      if (wrap(at - home_of(slots_[at]->id)) >= wrap(at - hole)) slots_[std::exchange(hole, at)] = slots_[at];
    }
    slots_[hole] = nullptr;
    --size_;
  }

  // All slots of the table. The free ones are null.
  const std::vector<Node*>& slots() const { return slots_; }

 private:
  size_t wrap(size_t slot) const { return slot & (slots_.size() - 1); }
  size_t home_of(NodeId id) const { return id * 0x9e3779b97f4a7c15 >> (64 - std::countr_zero(slots_.size())); }
  size_t slot_of(NodeId id) const {
    size_t at = home_of(id);
    while (slots_[at] != nullptr && slots_[at]->id != id) at = wrap(at + 1);
    return at;
  }

  std::vector<Node*> slots_ = std::vector<Node*>(64);
  size_t size_ = 0;
};

}  // namespace stage::layer
