#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/manifest.h"
#include "stager/apply/session.h"
#include "stager/changes/merge.h"

namespace stage::stager {

struct SyncOptions {
  // A revision of the workspace's repository, or "now". By default its HEAD, or "now" where it has none.
  std::optional<std::string> onto;
  OnConflict on_conflict = OnConflict::stop;
  std::vector<std::string> upstream;  // commits that have reached the new base in another form, and are not replayed
  bool undoes_with_previous = false;  // see Plan
};

struct SyncConflict {
  std::string path;
  std::string reason;  // the rest of a sentence that starts with the path; safe for a terminal
};

struct SyncReport {
  layer::BaseInfo from, to;
  std::vector<SyncConflict> conflicts;  // if there are any, nothing was changed
  std::vector<std::string> merged;
  std::vector<std::string> with_markers;
  size_t given_up = 0;  // paths at which --on-conflict workspace may have dropped work of the stage's
  size_t replayed = 0;
  size_t dropped = 0;       // commits that the new base has already
  uint32_t checkpoint = 0;  // the checkpoint of the stage as it was before the sync

  ExitCode exit_code() const;
};

// Moves a pinned stage to a new base: replays its commits there and merges its edits, all in one step, whether or
// not it is in use. Throws Error for a live stage, and with ExitCode::conflict while git is halfway through something.
SyncReport sync(const store::Stage& stage, const SyncOptions& options, Session& session);

// Turns a live stage into one that is pinned at the workspace as it is now. Nothing may be using the stage, as is true
// of a new fork.
void pin_live_stage(const store::Stage& stage, const std::vector<std::string>& held);

}  // namespace stage::stager
