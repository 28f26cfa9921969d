#include "stager/bundle/staged_files.h"

#include "stager/changes/git_report.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/summary.h"

namespace stage::bundle {

StagedFiles::StagedFiles(const store::Stage& stage, std::optional<uint32_t> mark, const policy::Rules& rules)
    : snapshot(stage, store::Volume::workspace, mark), changes(stager::find_real_changes(snapshot)) {
  if (!changes.empty()) stager::classify(changes, snapshot, rules);
  commits = stager::count_commits(stager::report_git(changes, snapshot));
  if (!stage.root(store::Volume::git)) return;
  const layer::Snapshot git(stage, store::Volume::git, mark);
  const stager::Changes in_git = stager::find_real_changes(git);
  in_git_volume = stager::summarize(in_git).total();
  commits += stager::count_commits(stager::report_git(in_git, git));
}

}  // namespace stage::bundle
