#pragma once

#include <string>
#include <vector>

#include "stager/git/refs.h"

namespace stage::stager {

// The stashes that are on the user's list now and would not be after an apply, newest first. Each is in words that are
// safe for a terminal: `your stash "On main: parser" (1a2b3c4)`. Throws Error if git cannot read the lists.
std::vector<std::string> dropped_stashes(Refs& refs);

}  // namespace stage::stager
