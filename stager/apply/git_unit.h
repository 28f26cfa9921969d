#pragma once

#include <string>
#include <vector>

#include "stager/apply/targets.h"

namespace stage::stager {

// Resolves the selected targets that are is_in_git_unit(), and adds those that git then needs. No commit of either side
// is lost: where both have moved a ref, the user's stays and the stage's goes under refs/stage/. Adds a note for each.
// Refs in a reftable cannot be parted, so there it throws an Error with the exit code of a conflict.
void resolve_git_units(Targets& targets, std::vector<std::string>& notes);

}  // namespace stage::stager
