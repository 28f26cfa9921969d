#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/workspace.h"
#include "state/state.h"

namespace stage::layer {

class Layer;
class LayerLock;

// The operations that a Companion may perform on its layer. To *hold* a file is to stage it so that it no longer
// follows the workspace (see kHeld). Each call takes the layer's lock by itself, and tells the kernel what to forget.
// The paths must lie in directories that the stage has not moved.
class Holder {
 public:
  explicit Holder(Layer& layer) : layer_(layer) {}

  const Workspace& workspace() const;
  // Calls `look` with the layer's lock held.
  void inspect(const std::function<void(const State&)>& look) const;
  std::optional<Record> record(const std::string& path) const;
  std::optional<Base> base(const std::string& path) const;
  // The old bytes that a base keeps. Returns nothing if it keeps none, or they are damaged.
  std::optional<std::string> text_of(const Base& base) const;
  // True if the view shows whatever the workspace has at this path.
  bool shows_workspace(const std::string& path) const;
  // The bytes that the view shows. Nothing if no regular file is there.
  std::optional<std::string> read(const std::string& path) const;

  // A file for the view to show whatever the workspace does.
  struct Copy {
    std::string path;
    Version version;  // of the workspace's file that is copied, which may be gone by now
    std::string bytes;
    std::optional<std::string> base_bytes;  // set if the merge base is to be other bytes than `bytes`
  };
  // In one transaction, this stages each copy as a held file in place of whatever is at its path, and marks the files
  // that are already staged at the paths `staged` as held. Missing parent directories are made.
  void hold(const std::vector<Copy>& copies, const std::vector<std::string>& staged);
  // In one transaction, this drops the records and claims at and under these paths, which then show the workspace
  // again.
  void release(const std::vector<std::string>& paths);
  // Takes back the deletion of these claimed paths, which lie under `directory`. What the stage has put there stays.
  void undelete(const std::string& directory, const std::vector<std::string>& paths);

  // Hides the workspace's entries at and under these paths, in place of the paths given before. Staged entries still
  // show. The mask is not stored, and ends with the mount.
  void mask(std::set<std::string, std::less<>> paths);
  // If the workspace's file at this path was replaced or deleted, makes the view show that now, without waiting for
  // inotify.
  void catch_up(const std::string& path);
  // Makes the kernel look up everything under a directory again.
  void forget_tree(const std::string& directory);

 private:
  class Holding;

  // Adds the steps that remove an entry and all that is staged under it.
  static void drop_tree(const State& state, NodeId directory, const std::string& name, const Record& record,
                        Transaction& steps);
  void withdraw(const LayerLock& lock, std::string_view path);

  Layer& layer_;
};

}  // namespace stage::layer
