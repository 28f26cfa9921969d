#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/workspace.h"
#include "state/state.h"

namespace stage::layer {

class Layer;
struct Node;

// What a Companion may do to its layer, by path. Each call takes Layer's lock by itself, and tells the kernel what to
// forget. The paths must lie in directories that the stage has not moved.
class Holder {
 public:
  explicit Holder(Layer& layer) : layer_(layer) {}

  const Workspace& workspace() const;
  // `look` runs with the lock held.
  void inspect(const std::function<void(const State&)>& look) const;
  std::optional<Record> record(const std::string& path) const;
  std::optional<Base> base(const std::string& path) const;
  // Nothing if it keeps no text, or that is damaged.
  std::optional<std::string> text_of(const Base& base) const;
  // True if the view leaves the path to the workspace.
  bool shows_workspace(const std::string& path) const;
  // The bytes that the view shows. Nothing if no regular file is there.
  std::optional<std::string> read(const std::string& path) const;

  // A file for the view to show whatever the workspace does.
  struct Copy {
    std::string path;
    Version version;  // of the workspace's file that it stands for, which may be gone
    std::string bytes;
    std::optional<std::string> base_bytes;  // if the base is to differ from `bytes`
  };
  // In one transaction: stages each copy as held in place of whatever is there, and marks the staged files at `staged`
  // as held. Missing directories are made.
  void hold(const std::vector<Copy>& copies, const std::vector<std::string>& staged);
  // In one transaction: drops the records and claims at and under these paths, which then show the workspace again.
  void let_go(const std::vector<std::string>& paths);
  // Takes back the deletion of these claimed paths, which lie under `directory`. What the stage has put there stays.
  void undelete(const std::string& directory, const std::vector<std::string>& paths);

  // The view shows no workspace entry at or under these paths, only staged ones. Nothing of this is stored.
  void mask(std::set<std::string, std::less<>> paths);
  // Catches up with the workspace's file at once, without waiting for the report of a change.
  void catch_up(const std::string& path);
  // Has everything under a directory looked up again.
  void forget_tree(const std::string& directory);

 private:
  using Lock = std::unique_lock<std::mutex>;
  class Holding;

  Node* known_node(const Lock& lock, std::string_view path) const;
  void withdraw(const Lock& lock, std::string_view path);

  Layer& layer_;
};

}  // namespace stage::layer
