#include "data/inode_search.h"

#include <dirent.h>

#include <deque>

#include "state/unless_denied.h"

namespace stage::layer {
namespace {

std::vector<DirectoryEntry> list_if_allowed(const Workspace& workspace, const std::string& directory) {
  return unless_denied([&] { return workspace.list(directory); });
}

}  // namespace

void InodeSearch::want(uint64_t inode, uint32_t names, std::string_view known_path) {
  if (names == 0) return;
  missing_[inode] += names;
  nearby_.emplace(parent_of(known_path));
}

void InodeSearch::count(uint64_t inode) {
  if (const auto found = missing_.find(inode); found != missing_.end() && --found->second == 0) missing_.erase(found);
}

void InodeSearch::run(const Workspace& workspace, const std::function<bool(const std::string&)>& take) {
  const auto look_at = [&](const std::string& directory, const DirectoryEntry& entry) {
    if (missing_.contains(entry.inode) && take(join(directory, entry.name))) count(entry.inode);
  };
  for (const std::string& directory : nearby_) {
    if (is_done()) return;
    for (const DirectoryEntry& entry : list_if_allowed(workspace, directory)) look_at(directory, entry);
  }
  for (std::deque<std::string> pending{""}; !pending.empty() && !is_done(); pending.pop_front()) {
    const std::string& directory = pending.front();
    const bool is_new = !nearby_.contains(directory);
    for (const DirectoryEntry& entry : list_if_allowed(workspace, directory)) {
      if (entry.type == DT_DIR || entry.type == DT_UNKNOWN) pending.push_back(join(directory, entry.name));
      if (is_new) look_at(directory, entry);
    }
  }
}

}  // namespace stage::layer
