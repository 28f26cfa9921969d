#pragma once

#include <string>

#include "stager/git/view/checkouts.h"

namespace stage::stager {

// Merges the user's packed-refs into the view's. A ref's value lies in its loose file or in packed-refs, and `git
// pack-refs` moves it from one to the other. Suppose the stage has its own packed-refs, and the user then packs a
// branch: the view would lose the loose file and never see the new packed value. Refs could vanish, go back to an old
// value, or reappear after a deletion. So this gives the view the user's value of each ref that the stage has not
// changed. Not thread-safe.
class PackedRefsMerge {
 public:
  PackedRefsMerge(MountedGitFiles& files, std::string repository) : files_(files), repository_(std::move(repository)) {}

  // Merges once. The refs in `held` keep the view's value even if the stage has not changed them. Returns true if the
  // view now shows more of the workspace.
  bool run(const PathSet& held, bool is_git_reading);
  // True if another run() is due soon, even if nothing changes.
  bool is_unfinished() const { return !unpacked_.empty(); }
  // True if, as of the last run(), a later change by the user would need another.
  bool is_needed() const { return is_needed_; }
  // Adds the user's loose files that must be hidden, since they would override the stage's packed values.
  void add_masks(PathSet& masks) const { masks.insert(masks_.begin(), masks_.end()); }
  void forget();

 private:
  struct Inputs {
    std::optional<layer::Record> packed;
    std::optional<layer::Version> users_packed;
    PathSet deleted;  // the names of the loose refs that the stage has deleted
    PathSet held;
    PathSet unpacked;
    Time last_use;
    bool operator==(const Inputs&) const = default;
  };
  class Merge;

  Inputs gather(const PathSet& held);

  MountedGitFiles& files_;
  const std::string repository_;
  PathSet masks_;
  // The refs whose loose files have just come back. Git lists the loose refs before it reads packed-refs, so it would
  // miss such a ref if that left packed-refs at once. They stay there until no git can be between the two steps.
  PathSet unpacked_;
  int64_t unpacked_at_ns_ = 0;
  bool is_needed_ = false;
  std::optional<Inputs> last_inputs_;
};

}  // namespace stage::stager
