#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "layer/layer_internals.h"

namespace stage::layer {

// Commits a verb's steps, and brings the nodes in line with the new state. It goes by names: if a node's file has left
// the view, the node takes on whatever its name means now. So after `stage apply` has turned a staged file into a
// workspace file, open handles and working directories carry on. The lock is held for as long as this lives.
class Layer::Reconciliation {
 public:
  // `paused_at` is when the verb began its edit, as a file time.
  Reconciliation(Layer& layer, const LayerLock& lock, Time paused_at)
      : layer_(layer), lock_(lock), paused_at_(paused_at) {}

  // `base` is set if the steps move the stage to another pinned base.
  void commit(Transaction& steps, const std::shared_ptr<const PinnedBase>& base = nullptr);

 private:
  void note(const Step& step);
  void follow_identity(Node& directory, NodeId id);
  void visit_from(Node& top);
  void visit(Node& directory, bool all);
  bool follow(Node& directory, Name name, Node& node, bool all);
  bool is_back(uint64_t number) const;
  bool can_keep_number(const Node& node) const;
  bool is_copy(const Node& node, const Version& next) const;
  bool is_another(const Node& node, const Version& next) const;
  bool has_entry(NodeId id);
  bool can_become(const Node& node, NodeId id, const Version& next);
  void become_staged(Node& node, const Record& record);
  void become_untouched(Node& node, NodeId id, const Version& version);
  void adopt(Node& node, NodeId id);
  void invalidate_changed(Node& node);

  Layer& layer_;
  const LayerLock& lock_;
  const Time paused_at_;
  std::vector<Pin> changed_;                            // the nodes that the kernel must forget about
  std::vector<NodeId> put_;                             // the records that the steps put
  std::unordered_set<const Node*> was_staged_;          // the nodes whose records the steps put or drop
  std::unordered_set<const Node*> was_linked_;          // those of them that came from a hard link
  std::vector<std::pair<Node*, NodeId>> set_aside_;     // untouched directories whose id the steps give to a record
  std::unordered_map<uint64_t, std::string> released_;  // the paths whose claims the steps release, by inode number
  std::unordered_set<NodeId> named_;                    // the records with an entry; filled when first needed
  std::unordered_set<const Node*> followed_;            // the nodes that have taken on what a name of theirs means
  std::unordered_set<const Node*> visited_;
  // The directories to visit, each with whether even its untouched children may have changed.
  std::vector<std::pair<Node*, bool>> pending_;
};

}  // namespace stage::layer
