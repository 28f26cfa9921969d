#include "stager/bundle/staged_files.h"

#include "stager/changes/git_summary.h"
#include "stager/changes/summary.h"

namespace stage::bundle {

StagedFiles::StagedFiles(const store::Stage& stage, std::optional<uint32_t> mark, const policy::Rules& rules)
    : snapshot(stage, store::Volume::workspace, mark), changes(stager::find_real_changes(snapshot)) {
  if (!changes.empty()) stager::classify(changes, snapshot, rules);
  if (!stage.root(store::Volume::git)) return;
  const layer::Snapshot git(stage, store::Volume::git, mark);
  in_git_volume = stager::summarize(stager::find_real_changes(git)).total();
}

}  // namespace stage::bundle
