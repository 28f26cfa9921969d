#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/diff/deltas.h"

// What the user changes in a difftool goes into the stage, in which the agent may have worked on meanwhile.
namespace stage::stager {

struct Fix {
  std::string path;
  const Side* shown = nullptr;  // what the tool was given; null for a file that the user made
  std::string bytes;
  bool is_executable = false;
};

struct KeptFixes {
  std::vector<std::string> kept;
  std::vector<std::string> merged;    // with a later change of the stage's, and so no part of what was reviewed
  std::vector<std::string> clashing;  // not taken
};

// `shown` is the state that the tool was given. If that is at a mark of the review's own, pass it: the kept fixes
// become its amendment.
KeptFixes keep_fixes(const layer::Snapshot& shown, const std::vector<Fix>& fixes, std::optional<uint32_t> review_mark);

}  // namespace stage::stager
