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
  // Markers only ever go into uncommitted files: with them, a commit that conflicts still stops it.
  OnConflict on_conflict = OnConflict::stop;
  bool includes_guarded = false;
  bool dry_run = false;
};

struct RebaseReport {
  // With any of these three, nothing was applied.
  std::optional<ReplayConflict> conflict;
  std::vector<PathConflict> conflicts;  // with the user's uncommitted work
  std::vector<std::string> guarded;

  bool has_commits = false;
  size_t dropped = 0;  // the workspace has their change already
  std::vector<PathChange> changes;
  GitOutcome git;
  std::vector<std::string> merged;
  std::vector<std::string> with_markers;
  std::vector<std::string> notes;  // safe for a terminal
  size_t uncommitted_files = 0;    // that stay in the stage
  bool is_pinned = false;
  std::string sync_failure;  // why such a stage could not follow; safe for a terminal

  ExitCode exit_code() const;
};

// Replays the commits of the view's HEAD on the user's, and moves that, with the index and the work tree: all or
// nothing. The stage then goes on from there, with its uncommitted edits.
RebaseReport apply_rebase(const store::Stage& stage, const RebaseOptions& options, const Feedback& feedback);

}  // namespace stage::stager
