#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stager/changes/changes.h"
#include "stager/git/work_trees.h"

namespace stage::stager {

// What classify() asks of each name, for either applied volume. It borrows both arguments.
class Classifier {
 public:
  Classifier(const layer::Snapshot& snapshot, const policy::Rules& rules);

  bool ignores(std::string_view path, bool is_directory);
  // `path` is a name of `change`: either, if that is a rename.
  bool guards(std::string_view path, const Change& change);
  // For a path that has no Change, such as one that only a commit changes. `mode` is a file's st_mode or the mode of an
  // entry in a git tree; for a deleted entry, give the one that it had. A submodule counts as a directory.
  bool guards(std::string_view path, uint32_t mode);

 private:
  bool stands_for_guarded_directory(std::string_view path) const;
  const std::string* git_directory_around(std::string_view directory);
  const std::string* visit(std::string_view directory, const std::string* outer);
  bool looks_like_git(std::string_view directory) const;

  const layer::Snapshot& snapshot_;
  const policy::Rules& rules_;
  const policy::Guards guards_;
  const bool guards_git_;                 // false without the default policy
  std::optional<WorkTrees> trees_;        // none for the git volume
  StringMap<const std::string*> around_;  // for each directory, git_directory_around()
};

}  // namespace stage::stager
