#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "data/workspace.h"

namespace stage::layer {

// Its number, then its device.
using Inode = std::pair<uint64_t, uint32_t>;

inline Inode inode_of(const Version& version) {
  return {version.identity.inode, version.identity.device};
}

// Looks for the names of hard links. Nothing records where those are, so it reads the workspace's directories until it
// has all that are wanted: to the end if one lies outside.
class InodeSearch {
 public:
  // Has it look for this many more names of an inode. They are most often beside `known_path`, so it starts there.
  void want(uint64_t inode, uint32_t names, std::string_view known_path);
  // One of them needs no finding.
  void count(uint64_t inode);
  bool is_done() const { return missing_.empty(); }
  // `take` gets each path with the number of a wanted inode, and returns whether it counts.
  void run(const Workspace& workspace, const std::function<bool(const std::string& path)>& take);

 private:
  std::unordered_map<uint64_t, uint32_t> missing_;
  std::set<std::string> nearby_;
};

}  // namespace stage::layer
