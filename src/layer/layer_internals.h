#pragma once

#include <memory>
#include <vector>

#include "base/error.h"
#include "layer/layer.h"
#include "layer/record_helpers.h"

// What the files that implement Layer and its friends share.
namespace stage::layer {

// Throws ESTALE if the node's name now means another file, which makes the kernel look the name up again. Otherwise a
// change would go to a file that no name leads to, and be lost.
inline void require_current(const Node& node) {
  if (node.is_superseded() && !node.is_named()) throw Errno(ESTALE);
}

// A name's position in a Listing.
uint64_t cookie_of(Name name);

// What a move to another pinned base changes in the directories that have nodes.
struct Layer::BaseSwitch {
  struct Changed {
    Notice notice;
    bool was_staged = false;
  };

  std::shared_ptr<const PinnedBase> next;  // null if the base stays the same
  std::vector<Changed> names;
  std::vector<Pin> pins;  // on the nodes of the notices
};

// The nodes from the root down to a path, looked up as the kernel would. They stay alive for as long as this does, and
// it must be destroyed while the lock is held.
class Layer::PathNodes {
 public:
  // With `merges`, each directory on the path is first merged with the workspace's of that name, if there is one.
  PathNodes(Layer& layer, LayerLock& lock, std::string_view path, bool merges = false);

  // The node at the path itself, or null if nothing is there.
  Node* end() const { return end_; }
  // The same, and null unless it is a directory.
  Node* directory() const { return end_ != nullptr && end_->directory ? end_ : nullptr; }

 private:
  std::vector<Pin> pins_;
  Node* end_;
};

}  // namespace stage::layer
