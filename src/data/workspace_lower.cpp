#include "data/workspace_lower.h"

#include <set>

#include "base/error.h"

namespace stage::layer {

std::vector<std::string> WorkspaceLower::list(std::string_view directory) const {
  std::vector<std::string> names;
  for (DirectoryEntry& entry : workspace_.list(directory)) names.push_back(std::move(entry.name));
  return names;
}

std::vector<std::string> WorkspaceLower::find_names(std::span<const Origin> links) const {
  InodeSearch search;
  std::set<Inode> wanted;
  std::set<Inode> unknown;
  for (const auto& [path, version] : links) {
    wanted.insert(inode_of(version));
    if (!names_.try_emplace(inode_of(version)).second) continue;
    unknown.insert(inode_of(version));
    search.want(version.identity.inode, version.attributes.links, path);
  }
  search.run(workspace_, [&](const std::string& path) {
    const auto version = stat_if_allowed(*this, path);
    if (!version || !unknown.contains(inode_of(*version))) return false;
    names_[inode_of(*version)].push_back(path);
    return true;
  });
  std::vector<std::string> paths;
  for (const Inode& inode : wanted) paths.insert(paths.end(), names_[inode].begin(), names_[inode].end());
  return paths;
}

std::optional<Digest> WorkspaceLower::digest(const Blob& blob) const {
  try {
    return data_.open(blob).digest();
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
    return std::nullopt;
  }
}

}  // namespace stage::layer
