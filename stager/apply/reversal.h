#pragma once

#include <string>
#include <vector>

#include "stager/apply/commit/prepare.h"

namespace stage::stager {

// An edit that an undo would lose.
struct LaterEdit {
  std::string path;  // as users see it
  std::string what;  // the rest of a sentence that starts with the path
};

// The moves that take an apply back, from its entry in the undo history.
std::vector<Draft> reverse_moves(const Plan& applied, const std::string& entry, const Roots& roots,
                                 std::vector<LaterEdit>& edits);

}  // namespace stage::stager
