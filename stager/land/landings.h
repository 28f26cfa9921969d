#pragma once

#include <string>
#include <vector>

#include "store/stage.h"

// A note of which commit in the workspace corresponds to which in the stage. It is written before the landing is
// carried out, and stays after an undo. So it proves nothing by itself: check that the workspace's refs reach `landed`.
namespace stage::stager {

struct Landing {
  std::string source;  // the stage's last commit
  std::string landed;  // the same commit, or its new version after replaying or signing
  std::string from;    // the branch that the view was on; empty if none
  std::string branch;  // the branch that it landed on; empty for `apply --rebase`
  bool is_signed = false;
};

// Returns the stage's landings, newest first.
std::vector<Landing> landings_of(const store::Stage& stage);
// The caller must hold the workspace's lock.
void add_landing(const store::Stage& stage, const Landing& landing);

}  // namespace stage::stager
