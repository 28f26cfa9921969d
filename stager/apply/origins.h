#pragma once

#include <vector>

#include "stager/apply/images.h"

namespace stage::stager {

// Copies into the data store each file that the moves displace and that some stage of the workspace, now or at a mark,
// still borrows. Other stages are first made to expand their moved directories. The copies are not yet durable.
void preserve_origins(const std::vector<Move>& moves, const Roots& roots);

}  // namespace stage::stager
