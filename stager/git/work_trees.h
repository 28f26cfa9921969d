#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/workspace.h"

namespace stage::stager {

struct WorkTree {
  std::string top;
  std::string git_directory;
};

// Returns the nearest real work tree at or above an absolute path.
std::optional<WorkTree> find_work_tree(std::string directory);
// Returns the git directory of the work tree at `top`. For a linked worktree, that is the directory which it shares
// with the others.
std::optional<std::string> common_git_directory(const std::string& top);

// Like exists() for a path of the real workspace, but fast for a very deep path that is missing.
bool exists_in(const layer::Workspace& workspace, std::string_view path);

// Tells which paths of a workspace git ignores, by the real work trees in and around it. It reads nothing that is
// staged, and only the directories above the paths that it is asked about.
class WorkTrees {
 public:
  explicit WorkTrees(const layer::Workspace& workspace);
  ~WorkTrees();

  // True if git ignores the path. It never ignores a tracked file, a directory that holds one, or a path outside every
  // work tree.
  bool ignores(std::string_view path, bool is_directory);
  // True if the ignore rules match a directory, whatever is tracked in it. It reads no index, and nothing in that
  // directory.
  bool matches_ignore_rule(std::string_view path);

 private:
  class Repository;
  struct Directory;

  const Directory& directory(std::string_view path);
  const Directory& enter(const Directory* parent, std::string absolute);

  const layer::Workspace& workspace_;
  std::vector<std::unique_ptr<Repository>> repositories_;
  std::vector<std::unique_ptr<Directory>> directories_;
  StringMap<const Directory*> by_path_;
};

}  // namespace stage::stager
