// The user may move the workspace aside, and copy or clone another into its place. Programs that work in, or watch, a
// directory of the view then carry on in the new directory of the same path.

#include "layer/layer_internals.h"

namespace stage::layer {

void Layer::follow_root(const Lock& lock) {
  if (!workspace_.follow_root()) return;
  if (workspace_.pinned()) return invalidate_tree(lock, root());
  if (const auto version = workspace_.stat("")) {
    root().inode = version->identity.inode;
    learn(lock, root(), *version);
  }
  // A directory with a record goes by its path in any case. The new ones may come later, as the copy proceeds.
  const auto earlier = std::exchange(outdated_directories_, {});
  nodes_.for_each([&](Node& node) {
    if (!node.directory || node.record != nullptr || node.parent == nullptr || !node.named) return;
    const auto& source = node.directory->source;
    if (source && outdated_directories_.emplace(*source, &node).second) ++node.references;
  });
  for (const auto& [path, node] : earlier) nodes_.release(*node);
  notice_known_names(lock, root());
  invalidate_tree(lock, root());
  if (companion_) companion_->workspace_changed("");
}

// If `live` is the new directory at a path that had a node before the workspace was replaced, makes it that node's.
void Layer::take_over_directory(const Lock& lock, const std::string& path, const Version& live) {
  const auto outdated = outdated_directories_.find(path);
  if (outdated == outdated_directories_.end() || !S_ISDIR(live.attributes.mode)) return;
  const Pin node(*this, outdated->second);
  --node->references;
  outdated_directories_.erase(outdated);

  const NodeId id = state_.match(live).id;
  const Node* rival = nodes_.find(id);
  if (node->record != nullptr || node->removed || node->directory->source != path) return;
  if (rival != nullptr && rival->version.identity == live.identity) return;
  nodes_.show_as(*node, id, id);
  nodes_.index(*node, id);
  node->version = live;
  take_back_number(lock, id);
  notice_known_names(lock, *node);
  invalidate_tree(lock, *node);
}

}  // namespace stage::layer
