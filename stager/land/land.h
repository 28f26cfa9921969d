#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "stager/apply/session.h"
#include "stager/git/outcome.h"
#include "stager/git/queries.h"
#include "stager/git/replay.h"

namespace stage::stager {

struct LandOptions {
  std::optional<std::string> branch;   // as the user typed it
  std::optional<std::string> message;  // if set, first commit what is uncommitted, with this message
  policy::Rules rules;
  bool rebases = false;
  bool signs = false;
  bool includes_guarded = false;
  bool forces = false;  // move the branch even if it loses commits
  bool dry_run = false;
};

struct LandReport {
  // `checked_out` and the values after it are refusals: nothing was changed.
  enum class State { landed, up_to_date, no_commits, checked_out, would_lose_commits, guarded, conflict };

  State state = State::no_commits;
  RefMove branch;
  size_t commits = 0;            // commits that the branch gains
  size_t dropped = 0;            // commits that the replay dropped, since their change is there already
  size_t committed_files = 0;    // files in the commit that `message` made
  size_t uncommitted_files = 0;  // files that stay uncommitted in the stage
  std::vector<Commit> lost;      // commits that the branch loses, or would lose
  bool replaces_own = false;     // true if `lost` are this stage's own, of which it has newer versions
  std::string work_tree;         // the work tree that has the branch checked out
  std::vector<std::string> guarded;
  std::optional<ReplayConflict> conflict;
  bool is_pinned = false;
  std::vector<std::string> notes;  // escaped for a terminal

  bool is_refused() const { return state >= State::checked_out; }
};

// Puts the commits of the view's HEAD in the workspace's repository as a branch: all of them, or none. It changes no
// file of a work tree, no index and no HEAD there.
LandReport land(const store::Stage& stage, const LandOptions& options, const Feedback& feedback);

}  // namespace stage::stager
