#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "stager/git/work_trees.h"
#include "stager/guards/findings.h"
#include "stager/guards/follow_git.h"
#include "stager/guards/settings.h"

namespace stage::stager {

// Looks in a workspace's directories for what is guarded by name and leads elsewhere: symlinks, settings that name
// scripts, and repositories. It borrows all that it is given.
class NameFollower {
 public:
  // `git` is null if no rule guards git directories.
  NameFollower(const layer::Workspace& workspace, const HostFiles& files, const NamedGuards& names,
               const SettingsFiles& settings, Findings& findings, GitFollower* git)
      : workspace_(workspace), files_(files), names_(names), settings_(settings), findings_(findings), git_(git) {}

  // Searches the directories that git does not ignore, breadth first, up to a limit that keeps a large workspace quick.
  void search(WorkTrees& trees);
  // Searches one directory, and each directory above it.
  void look_in_and_above(std::string_view directory);
  // Examines one entry, given its path in the workspace.
  void look_at(const std::string& path, uint32_t type);

 private:
  // A place has two paths once a symlink has been followed: a tool opens .claude/hooks, and finds tools/claude/hooks.
  struct Place {
    std::string name;      // from the top of the workspace
    std::string absolute;  // without symlinks, but for the last name
  };

  // Examines a directory's entries, and returns its subdirectories that are not guarded.
  std::vector<Place> look_in(const Place& directory, int depth);
  void look_at(const Place& place, uint32_t type, int depth);
  void read_settings(const Place& file, uint32_t rule);
  bool may_enter(const Place& directory) const;

  const layer::Workspace& workspace_;
  const HostFiles& files_;
  const NamedGuards& names_;
  const SettingsFiles& settings_;
  Findings& findings_;
  GitFollower* git_;
  std::unordered_set<std::string> seen_;  // the names of the directories that have been looked in
  size_t entries_ = 0;                    // how many entries those directories had
};

}  // namespace stage::stager
