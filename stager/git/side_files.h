#pragma once

#include <optional>
#include <set>
#include <string>

#include "layer/snapshot.h"

namespace stage::stager {

enum class GitSide {
  base,       // the workspace, but with each file that the stage has changed as it was before that change
  stage,      // what the view shows
  workspace,  // the workspace as it is now
};

// Reads the files of a snapshot as one of those sides has them.
class SideFiles {
 public:
  SideFiles(const layer::Snapshot& snapshot, GitSide side) : snapshot_(snapshot), side_(side) {}

  bool has(const std::string& path) const;
  // Returns nullopt if no regular file is there, or its bytes are lost.
  std::optional<layer::Content> content(const std::string& path) const;
  std::string text(const std::string& path) const;
  // Returns the names in a directory.
  std::set<std::string> list(const std::string& path) const;

  bool is_directory(const std::string& path) const;
  // Returns nullopt if no symlink is there, or its target is lost.
  std::optional<std::string> link_target(const std::string& path) const;
  // True if the side shows the workspace's own entry at `path`, and nothing under it is staged.
  bool is_unstaged(const std::string& path) const;

 private:
  uint32_t type_at(const std::string& path) const;
  bool sees_workspace(const std::string& path) const;

  const layer::Snapshot& snapshot_;
  GitSide side_;
};

}  // namespace stage::stager
