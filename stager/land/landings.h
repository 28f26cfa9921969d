#pragma once

#include <string>
#include <vector>

#include "store/stage.h"

// Which commit of the workspace's stands for which of the stage's. A line is written before its landing is carried out,
// and stays after an undo. So it proves nothing by itself: look whether the workspace's refs reach `landed`.
namespace stage::stager {

struct Landing {
  std::string source;  // the stage's tip
  std::string landed;  // the same commit, or what replaying or signing made of it
  std::string from;    // the branch that the view was on; empty if none
  std::string branch;  // empty for `apply --rebase`
  bool is_signed = false;
};

// Newest first.
std::vector<Landing> landings_of(const store::Stage& stage);
// The caller holds the workspace's lock.
void add_landing(const store::Stage& stage, const Landing& landing);

}  // namespace stage::stager
