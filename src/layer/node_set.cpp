#include "layer/node_set.h"

#include <algorithm>

namespace stage::layer {

void NodeSet::insert(uint32_t hash, Node& node) {
  constexpr size_t kFewestSlots = 8;
  if (6 * (size_ + 1) > 5 * tags_.size()) {
    std::vector<uint32_t> tags(std::max(2 * tags_.size(), kFewestSlots));
    std::vector<Node*> nodes(tags.size());
    tags_.swap(tags);
    nodes_.swap(nodes);
    for (size_t at = 0; at < tags.size(); ++at) {
      if (tags[at] != kFree) fill_slot(tags[at], *nodes[at]);
    }
  }
  fill_slot(tag_of(hash), node);
  ++size_;
}

void NodeSet::fill_slot(uint32_t tag, Node& node) {
  size_t at = wrap(tag);
  while (tags_[at] != kFree) at = wrap(at + 1);
  tags_[at] = tag;
  nodes_[at] = &node;
}

bool NodeSet::erase(uint32_t hash, const Node& node) {
  if (size_ == 0) return false;
  size_t hole = wrap(hash);
  for (; nodes_[hole] != &node; hole = wrap(hole + 1)) {
    if (tags_[hole] == kFree) return false;
  }
  for (size_t at = wrap(hole + 1); tags_[at] != kFree; at = wrap(at + 1)) {
    // An entry that probed past the hole moves back into it, or a search would stop short of it.
    if (wrap(at - tags_[at]) < wrap(at - hole)) continue;
    tags_[hole] = tags_[at];
    nodes_[hole] = nodes_[at];
    hole = at;
  }
  tags_[hole] = kFree;
  nodes_[hole] = nullptr;
  --size_;
  return true;
}

}  // namespace stage::layer
