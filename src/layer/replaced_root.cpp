// The user may replace the whole workspace, as with `mv p p.old; git clone URL p`. Programs that work in, or watch, a
// directory of the view then carry on in the new directory of the same path.

#include "layer/freshness.h"

namespace stage::layer {

bool Freshness::follow_root(const LayerLock& lock) {
  if (!workspace_.follow_root()) return false;
  if (workspace_.pinned()) {
    invalidate_tree(lock, nodes_.root());
    return true;
  }
  if (const auto version = workspace_.stat("")) {
    nodes_.root().inode = version->identity.inode;
    learn(lock, nodes_.root(), *version);
  }
  // Remember the node of each untouched directory, since its replacement may appear only later, as the clone proceeds.
  // A directory with a record needs nothing: it borrows by path in any case.
  const auto earlier = std::exchange(outdated_directories_, {});
  nodes_.for_each([&](Node& node) {
    if (!node.directory || node.record() != nullptr || node.parent == nullptr || !node.is_named()) return;
    const auto& source = node.directory->source();
    if (source && outdated_directories_.emplace(*source, &node).second) ++node.references;
  });
  for (const auto& [path, node] : earlier) nodes_.release(*node);
  notices_.add_known_names(lock, nodes_.root());
  invalidate_tree(lock, nodes_.root());
  return true;
}

void Freshness::take_over_directory(const LayerLock& lock, const std::string& path, const Version& live) {
  const auto outdated = outdated_directories_.find(path);
  if (outdated == outdated_directories_.end() || !S_ISDIR(live.attributes.mode)) return;
  const Pin node(nodes_, outdated->second);
  --node->references;
  outdated_directories_.erase(outdated);

  const NodeId id = state_.match(live).id;
  const Node* rival = nodes_.find(id);
  if (node->record() != nullptr || node->is_removed() || node->directory->source() != path) return;
  if (rival != nullptr && rival->version.identity == live.identity) return;
  nodes_.show_as(*node, id, id);
  nodes_.index(*node, id);
  node->version = live;
  take_back_number(lock, id);
  notices_.add_known_names(lock, *node);
  invalidate_tree(lock, *node);
}

}  // namespace stage::layer
