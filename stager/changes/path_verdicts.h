#pragma once

#include <string>
#include <vector>

#include "layer/snapshot.h"
#include "policy/policy.h"
#include "stager/changes/classifier.h"
#include "store/stage.h"

// What the rules mean for single paths, for `policy check` and `policy show`.
namespace stage::stager {

struct PathVerdict {
  std::string path;
  policy::Verdict verdict;
  Guarding guarding;
};

class PathChecker {
 public:
  // `rules` must outlive this object.
  PathChecker(const store::Stage& stage, const policy::Rules& rules)
      : matcher_(rules), snapshot_(stage), classifier_(snapshot_, rules) {}

  // The path need not exist; then it counts as a file, unless `named_as_directory`.
  PathVerdict check(const std::string& path, bool named_as_directory);

 private:
  const policy::Matcher matcher_;
  const layer::Snapshot snapshot_;
  Classifier classifier_;
};

// A path that a guard holds because a symlink or a setting leads to it.
struct FollowedGuard {
  std::string path;
  std::string rule_id;
  std::string reason;
};

std::vector<FollowedGuard> follow_guards(const store::Stage& stage, const policy::Rules& rules);

}  // namespace stage::stager
