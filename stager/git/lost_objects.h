#pragma once

#include <map>
#include <string>

#include "data/workspace.h"

// What is kept beside a repository's objects (see kept_objects.h), and that the workspace has lost since.
namespace stage::stager {

// The commits at which a shallow clone's history ended, one a line, that the user's git has pruned. Git forgets such a
// boundary with its commit, and would then look for the parents of the kept one.
std::string lost_boundaries(const store::Stage& stage, store::Volume volume, const layer::Workspace& workspace,
                            const std::string& git_directory);

// The kept file of each LFS object that the workspace lacks, by its name in the git directory.
std::map<std::string, std::string> lost_lfs_objects(const store::Stage& stage, store::Volume volume,
                                                    const layer::Workspace& workspace,
                                                    const std::string& git_directory);

}  // namespace stage::stager
