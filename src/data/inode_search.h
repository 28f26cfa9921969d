#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "data/workspace.h"

namespace stage::layer {

// An inode number and a device.
using Inode = std::pair<uint64_t, uint32_t>;

inline Inode inode_of(const Version& version) {
  return {version.identity.inode, version.identity.device};
}

// Searches for the names of hard-linked files. A file system does not record where those are, so this lists the
// workspace's directories until it has found all that are wanted. If one name lies outside the workspace, it lists them
// all.
class InodeSearch {
 public:
  // Adds `names` to the number of names wanted for an inode. They are most often beside `known_path`, so the search
  // starts there.
  void want(uint64_t inode, uint32_t names, std::string_view known_path);
  // Counts one name of the inode as found.
  void count(uint64_t inode);
  bool is_done() const { return missing_.empty(); }
  // Searches. `take` is called with each path whose inode number is wanted, and returns whether it counts as found.
  void run(const Workspace& workspace, const std::function<bool(const std::string& path)>& take);

 private:
  std::unordered_map<uint64_t, uint32_t> missing_;
  std::set<std::string> nearby_;
};

}  // namespace stage::layer
