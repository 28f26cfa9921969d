#pragma once

#include <vector>

#include "base/json_writer.h"
#include "cli/context.h"
#include "stager/git/outcome.h"
#include "stager/git/replay.h"

// What an apply does in git, for people and as JSON.
namespace stage::cli {

// Says each note, with its command as it must be typed in the current directory. A dry run gives no commands.
void tell_git_notes(const std::vector<stager::GitOutcome>& outcomes, Context& context, bool dry_run);
void write_git_outcomes(JsonWriter& json, const std::vector<stager::GitOutcome>& outcomes, Context& context);

// Sentences that `land` and `apply --rebase` share.
std::string guarded_commits_text(const std::vector<std::string>& paths);
std::string conflict_text(const stager::ReplayConflict& conflict);
std::string dropped_commits_text(size_t count);
// The commands with which the user can resolve a conflict between the stage's commits and the workspace's.
std::string way_to_settle(Context& context, bool is_pinned);
// If the workspace's HEAD has moved under a live stage that holds commits, explains what that means for git in the
// view. It does so once in the stage's life.
void tell_of_drift(Context& context);

}  // namespace stage::cli
