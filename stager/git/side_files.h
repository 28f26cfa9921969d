#pragma once

#include <optional>
#include <set>
#include <string>

#include "layer/snapshot.h"

namespace stage::stager {

enum class GitSide {
  base,       // the workspace, with each file that the stage took over as it was then
  stage,      // the view
  workspace,  // as it is now
};

// The files of a snapshot as one side has them.
class SideFiles {
 public:
  SideFiles(const layer::Snapshot& snapshot, GitSide side) : snapshot_(snapshot), side_(side) {}

  bool has(const std::string& path) const;
  // Nothing if no regular file is there, or its bytes are lost.
  std::optional<layer::Content> content(const std::string& path) const;
  std::string text(const std::string& path) const;
  // The names in a directory.
  std::set<std::string> list(const std::string& path) const;

  bool is_directory(const std::string& path) const;
  // Nothing if no symlink is there, or its target is lost.
  std::optional<std::string> link_target(const std::string& path) const;
  // True if the side has the workspace's own entry at `path`, with all that is under it.
  bool is_unstaged(const std::string& path) const;

 private:
  uint32_t type_at(const std::string& path) const;
  bool sees_workspace(const std::string& path) const;

  const layer::Snapshot& snapshot_;
  GitSide side_;
};

}  // namespace stage::stager
