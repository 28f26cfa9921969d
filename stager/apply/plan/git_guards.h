#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stager/apply/plan/git_groups.h"

namespace stage::stager {

// Tells whether a path in the workspace is guarded, given its mode in git.
using GuardTest = std::function<bool(const std::string& path, uint32_t mode)>;

// The guarded paths in the workspace that a repository's staged commits or indexes change, even if a later commit
// changes them back. Sorted.
std::vector<std::string> guarded_paths_in_git(StagedRepository& repository, const GuardTest& is_guarded);

}  // namespace stage::stager
