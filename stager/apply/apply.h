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
  std::optional<uint32_t> at;  // the mark to apply; without one, the stage as it is now
  OnConflict on_conflict = OnConflict::stop;
  bool dry_run = false;
  bool keep_times = false;  // the files get their staged times, and not the present one
  Chooser chooser;          // if set, it is asked about each change
};

// Each list is sorted, and gives paths as users see them.
struct ApplyReport {
  // The changes below point into these snapshots.
  std::shared_ptr<Snapshots> snapshots;

  Changes applied;     // in a dry run, what would be applied
  Changes conflicts;   // if there are any, nothing was applied
  Changes guarded;     // held back by a guard, and still staged
  Changes yielded;     // dropped from the stage, since the workspace's side won
  size_t ignored = 0;  // how many ignored files stay staged
  std::vector<std::string> merged;
  std::vector<std::string> with_markers;
  std::vector<std::string> notes;  // safe for a terminal
  std::vector<GitOutcome> git;
  bool leaves_history = false;  // the stage is pinned and has commits, which stay staged

  // Counts the applied changes as `status` does. Returns how many are outside .git, and how many inside.
  std::pair<size_t, size_t> count_applied() const;
  ExitCode exit_code() const;
};

// Moves changes into the workspace: all that are selected, or none.
ApplyReport apply(const store::Stage& stage, const ApplyOptions& options, const Feedback& feedback);

}  // namespace stage::stager
