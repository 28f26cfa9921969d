#pragma once

#include <string>

#include "stager/git/view/checkouts.h"

namespace stage::stager {

// A ref's value lies in its loose file or in packed-refs, and `git pack-refs` moves it from one to the other. Once the
// stage has its own packed-refs, or has deleted a loose ref, the user's next move would make refs vanish from the view,
// go back, or return from the dead. This gives the view the user's value of each ref that the stage has not changed.
// Not thread-safe.
class PackedRefsMerge {
 public:
  PackedRefsMerge(MountedGitFiles& files, std::string repository) : files_(files), repository_(std::move(repository)) {}

  // `held` are the refs that stay as the view has them although the stage may not have changed them. True if the view
  // now shows more of the workspace.
  bool run(const PathSet& held);
  // True if the last run found that a later change by the user would need another.
  bool is_needed() const { return is_needed_; }
  // The loose files that must not show over the stage's packed values.
  void add_masks(PathSet& masks) const { masks.insert(masks_.begin(), masks_.end()); }
  void forget();

 private:
  struct Inputs {
    std::optional<layer::Record> packed;
    std::optional<layer::Version> users_packed;
    PathSet deleted;  // the names of the loose refs that the stage has deleted
    PathSet held;
    Time last_use;
    bool operator==(const Inputs&) const = default;
  };
  class Merge;

  Inputs gather(const PathSet& held);

  MountedGitFiles& files_;
  const std::string repository_;
  PathSet masks_;
  bool is_needed_ = false;
  std::optional<Inputs> last_inputs_;
};

}  // namespace stage::stager
