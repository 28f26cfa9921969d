#include "stager/bundle/staged_files.h"

#include "stager/changes/git_report.h"
#include "stager/changes/summary.h"

namespace stage::bundle {

StagedFiles::StagedFiles(const store::Stage& stage, std::optional<uint32_t> end, const policy::Rules& rules)
    : mark(end),
      overview(stage, store::Volume::workspace, rules, end,
               end ? stager::Overview::Detail::folded : stager::Overview::Detail::whole),
      commits(stager::count_commits(stager::report_git(overview.changes(), overview.snapshot()))) {
  if (!stage.root(store::Volume::git)) return;
  const stager::Overview git(stage, store::Volume::git, end);
  in_git_volume = stager::summarize(git.changes()).total();
  commits += stager::count_commits(stager::report_git(git.changes(), git.snapshot()));
}

}  // namespace stage::bundle
