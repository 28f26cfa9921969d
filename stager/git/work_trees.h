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

// The nearest real git work tree that holds an absolute path, or starts there.
std::optional<WorkTree> find_work_tree(std::string directory);
// The git directory of a work tree that starts at `top`; for a linked one, the directory that it shares with the
// others.
std::optional<std::string> common_git_directory(const std::string& top);

// As exists() for a path of the real workspace, but in a time that does not grow with the depth of one that is missing.
bool exists_in(const layer::Workspace& workspace, std::string_view path);

// What the real git work trees in and around a workspace say of its paths. It reads nothing that is staged, and only
// the directories above the paths that it is asked about.
class WorkTrees {
 public:
  explicit WorkTrees(const layer::Workspace& workspace);
  ~WorkTrees();

  // A tracked file, and a directory that holds one, is never ignored. Outside a work tree nothing is.
  bool ignores(std::string_view path, bool is_directory);
  // For a directory: whether the rules alone would ignore it. It reads no index, and nothing in that directory.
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
