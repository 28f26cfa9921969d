#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/apply/reversal.h"
#include "stager/apply/session.h"
#include "stager/git/outcome.h"

namespace stage::stager {

struct UndoReport {
  Action action = Action::apply;
  std::string what;              // "the apply of 3 changes"
  uint32_t before = 0;           // the mark of the stage as it was
  std::vector<LaterEdit> edits;  // if there are any, nothing was changed
  size_t earlier = 0;            // how many more entries there are
  std::vector<GitOutcome> git;
  std::vector<LostFile> lost;  // these stay as they were applied
};

// Takes back the stage's last apply, land, discard, restore or sync. Returns nothing if there is none. With
// `keep_times`, the files that come back to the workspace get their old times, and not the present one.
std::optional<UndoReport> undo(const store::Stage& stage, bool keep_times, const Feedback& feedback);

}  // namespace stage::stager
