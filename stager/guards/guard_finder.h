#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "stager/guards/follow_names.h"

namespace stage::stager {

// All that is guarded in one volume for what leads to it. It follows the workspace's files, and then the same as the
// stage has them. What is staged can only add to the result, and nothing is ever run.
class GuardFinder {
 public:
  // It borrows all three. `trees` is null for the git volume.
  GuardFinder(const layer::Snapshot& snapshot, const NamedGuards& names, WorkTrees* trees);

  // `type` is the S_IFMT bits of what is at the path, or is to be.
  std::optional<Cause> find(std::string_view path, uint32_t type);
  std::map<std::string, Cause> all() const { return findings_.all(); }

 private:
  // The followers of the files as they are, or as the stage has them.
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

// The rule that guards hooks, and so all else that git runs. Nothing without the default policy.
std::optional<uint32_t> rule_for_git(const NamedGuards& names);

}  // namespace stage::stager
