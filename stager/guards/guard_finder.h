#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "stager/guards/follow_names.h"

namespace stage::stager {

// Finds the paths in one volume that are guarded because a guarded symlink, hook or setting leads to them. It follows
// the workspace's files, and then the stage's versions. What is staged can only add to the result, and nothing is ever
// run.
class GuardFinder {
 public:
  // All three arguments must outlive this object. `trees` is null for the git volume.
  GuardFinder(const layer::Snapshot& snapshot, const NamedGuards& names, WorkTrees* trees);

  // `type` is the S_IFMT bits of what is at the path, or is to be.
  std::optional<Cause> find(std::string_view path, uint32_t type);
  std::map<std::string, Cause> all() const { return findings_.all(); }

 private:
  // The followers for one version of the files: the workspace's, or the stage's.
  struct Side {
    Side(GuardFinder& finder, const layer::Snapshot& snapshot, const NamedGuards& names, bool with_stage);

    HostFiles files;
    std::optional<GitFollower> git;
    std::optional<NameFollower> workspace;  // none for the git volume
  };

  Findings findings_;
  SettingsFiles settings_;
  Side present_;
};

// The rule that guards git's hooks, and with them all else that git runs. Returns nothing if the default guards are
// off.
std::optional<uint32_t> rule_for_git(const NamedGuards& names);

}  // namespace stage::stager
