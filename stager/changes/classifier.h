#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stager/changes/changes.h"
#include "stager/git/work_trees.h"
#include "stager/guards/findings.h"
#include "state/path_cursor.h"

namespace stage::stager {

class GuardFinder;

// Why a path is guarded.
struct Guarding {
  std::vector<uint32_t> rules;  // indices into the Rules; empty if the path is not guarded
  std::string reason;           // as Change::guard_reason
};

// Tells whether a path of the workspace volume or the git volume is ignored, and whether it is guarded. Both arguments
// of the constructor must outlive it.
class Classifier {
 public:
  Classifier(const layer::Snapshot& snapshot, const policy::Rules& rules);
  ~Classifier();

  bool ignores(std::string_view path, bool is_directory);

  // Why `path` is guarded. It is the change's path, or the old path of a rename.
  Guarding explain(std::string_view path, const Change& change);
  // For a path that has no Change, such as one that only a commit changes. `mode` is a file's st_mode or the mode of an
  // entry in a git tree; for a deleted entry, give the one that it had. A submodule counts as a directory.
  Guarding explain(std::string_view path, uint32_t mode);
  bool guards(std::string_view path, const Change& change) { return !explain(path, change).rules.empty(); }
  bool guards(std::string_view path, uint32_t mode) { return !explain(path, mode).rules.empty(); }

  // The paths that are guarded only because a guarded symlink or a setting leads to them.
  std::map<std::string, Cause> followed();

 private:
  // `staged` is what the view has at the path, or null.
  Guarding explain(std::string_view path, uint32_t type, const layer::Record* staged);
  Guarding explain_in_git(std::string_view name, uint32_t type, const layer::Record* staged) const;
  bool came_with_package(std::string_view path, uint32_t type, const std::vector<uint32_t>& rules);
  GuardFinder& finder();
  const std::string* git_directory_around(std::string_view directory);
  const std::string* visit(std::string_view directory, const std::string* outer);
  bool looks_like_git(std::string_view directory) const;

  const layer::Snapshot& snapshot_;
  mutable layer::PathCursor paths_{snapshot_.state()};
  const policy::Rules& rules_;
  const NamedGuards names_;
  const std::optional<uint32_t> git_rule_;  // none without the default policy
  std::optional<WorkTrees> trees_;          // none for the git volume
  std::unique_ptr<GuardFinder> finder_;     // made on first use
  StringMap<const std::string*> around_;    // caches git_directory_around()
};

void classify(Changes& changes, Classifier& classifier);

}  // namespace stage::stager
