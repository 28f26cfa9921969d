#pragma once

#include <string>
#include <vector>

#include "stager/git/refs.h"

namespace stage::stager {

// Returns the user's stashes that an apply would drop, newest first. Each is described for a terminal, as in `your
// stash "On main: parser" (1a2b3c4)`. Throws Error if git cannot read the lists.
std::vector<std::string> dropped_stashes(Refs& refs);

}  // namespace stage::stager
