#pragma once

#include <string>
#include <vector>

#include "stager/apply/commit/prepare.h"
#include "stager/apply/later_edit.h"

namespace stage::stager {

// The moves that take an apply back, from its entry in the undo history.
std::vector<Draft> reverse_moves(const Plan& applied, const std::string& entry, const Roots& roots,
                                 std::vector<LaterEdit>& edits);

}  // namespace stage::stager
