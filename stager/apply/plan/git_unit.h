#pragma once

#include <string>

#include "stager/apply/plan/git_groups.h"
#include "stager/changes/merge.h"
#include "stager/git/outcome.h"

namespace stage::stager {

// Resolves the selected members of a repository that both sides have, and adds the files that git then needs. The
// other targets are resolved already. RefMerge decides about refs and checkouts; no object is deleted or replaced.
// Throws an Error with the exit code of a conflict if the repository would be unsound, or an operation left half done.
GitOutcome resolve_git_unit(StagedRepository& repository, const GitGroups& groups, OnConflict on_conflict,
                            Decisions& decisions);

}  // namespace stage::stager
