#pragma once

#include "layer/freshness.h"
#include "layer/staged_tree.h"

namespace stage::layer {

// Turns a change to one node into steps. The caller takes a *draft* of the node's record, changes it and saves it. For
// a workspace entry that the stage has not touched yet, this adds the entry, the claim and the parent directories.
class Staging {
 public:
  Staging(const Workspace& workspace, NodeTable& nodes, StagedTree& tree, RecheckQueue& rechecks, Freshness& freshness)
      : workspace_(workspace),
        nodes_(nodes),
        tree_(tree),
        state_(tree.state()),
        rechecks_(rechecks),
        freshness_(freshness) {}

  // A copy of the node's record, or a new record that borrows from its workspace entry and changes nothing.
  Record draft(const LayerLock& lock, Node& node);
  // The same, with the xattrs that the view shows filled in.
  Record draft_with_xattrs(LayerLock& lock, Node& node);
  // Commits a changed draft, in one transaction with `steps`. If the node has lost its name, it becomes an orphan.
  void save(const LayerLock& lock, Node& node, Record record, Transaction steps = {});
  // Saves the last version of a file that is marked `growing`, once its writers have gone.
  void end_growing(const LayerLock& lock, Node& node);

  // Gives a directory, and each above it, a record that changes nothing. Throws ENOENT if one has been removed.
  void stage_directory(const LayerLock& lock, Node& directory);
  // Stages a directory, and adds the step that sets its mtime, as any change to its entries does.
  void touch_directory(const LayerLock& lock, Node& directory, Time now, Transaction& steps);

 private:
  const Workspace& workspace_;
  NodeTable& nodes_;
  StagedTree& tree_;
  const State& state_;
  RecheckQueue& rechecks_;
  Freshness& freshness_;
};

}  // namespace stage::layer
