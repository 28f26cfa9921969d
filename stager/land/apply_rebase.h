#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "stager/apply/session.h"
#include "stager/git/outcome.h"
#include "stager/git/replay.h"
#include "stager/land/checkout_update.h"

namespace stage::stager {

struct RebaseOptions {
  policy::Rules rules;
  // Conflict markers only ever go into uncommitted files. With OnConflict::markers, a conflicting commit still stops
  // the apply.
  OnConflict on_conflict = OnConflict::stop;
  bool includes_guarded = false;
  bool dry_run = false;
};

struct RebaseReport {
  // If any of the next three is set, nothing was applied.
  std::optional<ReplayConflict> conflict;
  std::vector<PathConflict> conflicts;  // conflicts with the user's uncommitted work
  std::vector<std::string> guarded;

  bool has_commits = false;
  size_t dropped = 0;  // commits whose change the workspace has already
  std::vector<PathChange> changes;
  GitOutcome git;
  std::vector<std::string> merged;
  std::vector<std::string> with_markers;
  std::vector<std::string> notes;  // escaped for a terminal
  size_t uncommitted_files = 0;    // files that stay in the stage
  bool is_pinned = false;
  std::string sync_failure;  // why a pinned stage could not move to the new HEAD; escaped for a terminal

  ExitCode exit_code() const;
};

// Replays the commits of the view's HEAD on the user's HEAD, and moves the user's branch, index and work tree to the
// result: all or nothing. The stage then continues from there, and keeps its uncommitted edits.
RebaseReport apply_rebase(const store::Stage& stage, const RebaseOptions& options, const Feedback& feedback);

}  // namespace stage::stager
