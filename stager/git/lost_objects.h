#pragma once

#include <map>
#include <string>

#include "data/workspace.h"

// Finds shallow boundaries and LFS objects that the state directory has kept (see kept_objects.h), and that the
// workspace has lost since.
namespace stage::stager {

// Returns, one a line, the boundary commits of a shallow clone that the user's git has pruned. Git drops such a commit
// from `shallow` too, so it would look for the missing parents of our kept copy.
std::string lost_boundaries(const store::Stage& stage, store::Volume volume, const layer::Workspace& workspace,
                            const std::string& git_directory);

// Maps each LFS object that the workspace lacks, by its name in the git directory, to the path of the kept copy.
std::map<std::string, std::string> lost_lfs_objects(const store::Stage& stage, store::Volume volume,
                                                    const layer::Workspace& workspace,
                                                    const std::string& git_directory);

}  // namespace stage::stager
