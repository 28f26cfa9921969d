#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stager/apply/plan/choose.h"
#include "stager/apply/session.h"
#include "stager/changes/merge.h"
#include "stager/git/outcome.h"
#include "stager/history/snapshots.h"

namespace stage::stager {

struct ApplyOptions {
  Scope scope;
  policy::Rules rules;
  std::optional<uint32_t> at;  // a mark; else the stage as it is now
  OnConflict on_conflict = OnConflict::stop;
  bool dry_run = false;
  bool keep_times = false;  // the files get their staged times, and not the present one
  Chooser chooser;          // if set, it is asked about each change
};

// Each list has its paths as users see them, and is in their order.
struct ApplyReport {
  // What the changes point into.
  std::shared_ptr<Snapshots> snapshots;

  Changes applied;     // or that would be, in a dry run
  Changes conflicts;   // if there are any, nothing was applied
  Changes guarded;     // still staged
  Changes yielded;     // given up, since the workspace's side won
  size_t ignored = 0;  // still staged
  std::vector<std::string> merged;
  std::vector<std::string> with_markers;
  std::vector<std::string> notes;  // safe for a terminal
  std::vector<GitOutcome> git;
  bool leaves_history = false;  // of a pinned stage, only files are applied

  // Of those applied, as `status` counts them: how many are outside .git, and how many inside.
  std::pair<size_t, size_t> count_applied() const;
  ExitCode exit_code() const;
};

// Moves changes into the workspace: all that are selected, or none.
ApplyReport apply(const store::Stage& stage, const ApplyOptions& options, const Feedback& feedback);

}  // namespace stage::stager
