#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/diff/deltas.h"

// Puts the edits that the user made in a difftool into the stage, which the agent may have changed meanwhile.
namespace stage::stager {

struct Fix {
  std::string path;
  const Side* shown = nullptr;  // what the tool was given; null for a file that the user made
  std::string bytes;
  bool is_executable = false;
};

struct KeptFixes {
  std::vector<std::string> kept;
  std::vector<std::string> merged;    // merged with a later change in the stage, and so not counted as reviewed
  std::vector<std::string> clashing;  // not taken, since they conflict with such a change
};

// `shown` is the state that the tool was given. Pass `review_mark` if that state is at a mark made for this review. The
// kept fixes are then recorded as an amendment to it, so that they count as reviewed.
KeptFixes keep_fixes(const layer::Snapshot& shown, const std::vector<Fix>& fixes, std::optional<uint32_t> review_mark);

}  // namespace stage::stager
