#pragma once

#include <string>
#include <vector>

#include "stager/apply/commit/prepare.h"
#include "stager/apply/later_edit.h"

namespace stage::stager {

// A file that an apply displaced, and that the undo history can no longer give back.
struct LostFile {
  Place place;
  std::string remains;  // the path of what is left of it; empty if nothing is
};

// Plans the moves that take an apply back, from its entry in the undo history. If the history's copy of a file is
// damaged, that path stays as it is and is added to `lost`. For one of git's files it throws Error instead, since those
// belong together.
std::vector<Draft> reverse_moves(const Plan& applied, const std::string& entry, const Roots& roots,
                                 std::vector<LaterEdit>& edits, std::vector<LostFile>& lost);

}  // namespace stage::stager
