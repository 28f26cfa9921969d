#include "stager/changes/path_verdicts.h"

#include <sys/stat.h>

#include <cstdint>

#include "base/files.h"
#include "base/path.h"

namespace stage::stager {

PathVerdict PathChecker::check(const std::string& path, bool named_as_directory) {
  struct stat status {};
  const bool is_there = lstat(join(snapshot_.workspace().root(), path).c_str(), &status) == 0;
  const uint32_t mode = named_as_directory ? S_IFDIR : is_there ? status.st_mode : S_IFREG;
  return {path, matcher_.walk(path, S_ISDIR(mode)).verdict, classifier_.explain(path, mode)};
}

std::vector<FollowedGuard> follow_guards(const store::Stage& stage, const policy::Rules& rules) {
  std::vector<FollowedGuard> followed;
  if (!exists(stage.workspace())) return followed;
  const layer::Snapshot snapshot(stage);
  for (auto& [path, cause] : Classifier(snapshot, rules).followed()) {
    followed.push_back({path, rules[cause.rule].id, std::move(cause.reason)});
  }
  return followed;
}

}  // namespace stage::stager
