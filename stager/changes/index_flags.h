#pragma once

#include <string>
#include <vector>

#include "stager/git/checkouts.h"

namespace stage::stager {

// A phrase for each skip-worktree or assume-unchanged flag that the stage has set or cleared in a checkout's index,
// safe for a terminal. The flags with which a sparse checkout leaves files out do not count. Runs no git.
std::vector<std::string> changed_index_flags(const layer::Snapshot& snapshot, const std::string& directory,
                                             const Checkout& checkout);

}  // namespace stage::stager
