#include "stager/pack/guarded.h"

#include <set>

#include "stager/changes/git_paths.h"
#include "stager/changes/overview.h"

namespace stage::pack {
namespace {

void add_guarded(const stager::Overview& overview, const stager::Overview& work_tree, stager::Classifier& classifier,
                 std::set<std::string>& paths, std::optional<Error>& failure) {
  const bool is_git_volume = overview.snapshot().volume() == store::Volume::git;
  for (const stager::Change& change : overview.changes()) {
    if (change.guarded) paths.insert(is_git_volume ? join(".git", change.path) : change.path);
  }
  for (stager::GitReport& report : stager::report_git(overview.changes(), overview.snapshot())) {
    for (const stager::GitPath& path : stager::find_git_paths(report, work_tree.changes(), classifier)) {
      if (path.guarded) paths.insert(path.path);
    }
    if (report.failure) failure = report.failure;
  }
}

}  // namespace

Guarded guarded_changes(const store::Stage& stage, const policy::Rules& rules, std::optional<uint32_t> mark) {
  if (!stage.exists()) return {};
  std::set<std::string> paths;
  std::optional<Error> failure;
  const stager::Overview work_tree(stage, store::Volume::workspace, rules, mark);
  if (const auto& damage = work_tree.snapshot().damage()) throw Error(*damage, {}, ExitCode::error, EIO);
  stager::Classifier classifier(work_tree.snapshot(), rules);
  add_guarded(work_tree, work_tree, classifier, paths, failure);
  if (stage.root(store::Volume::git))
    add_guarded(stager::Overview(stage, store::Volume::git, rules, mark), work_tree, classifier, paths, failure);
  return {{paths.begin(), paths.end()}, failure};
}

}  // namespace stage::pack
