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

// The moves that take an apply back, from its entry in the undo history. The path of a lost file stays as it is. One of
// git's makes it throw Error instead, since those belong together.
std::vector<Draft> reverse_moves(const Plan& applied, const std::string& entry, const Roots& roots,
                                 std::vector<LaterEdit>& edits, std::vector<LostFile>& lost);

}  // namespace stage::stager
