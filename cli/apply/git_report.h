#pragma once

#include <vector>

#include "base/json_writer.h"
#include "cli/context.h"
#include "stager/git/outcome.h"
#include "stager/git/replay.h"

// What an apply does in git, for people and as JSON.
namespace stage::cli {

// Each note, with its command as it is to be typed in the current directory. A dry run gives no commands.
void tell_git_notes(const std::vector<stager::GitOutcome>& outcomes, Context& context, bool dry_run);
void write_git_outcomes(JsonWriter& json, const std::vector<stager::GitOutcome>& outcomes, Context& context);

// Sentences that `land` and `apply --rebase` share, and the lines of a remedy that list paths.
std::string guarded_commits_text(const std::vector<std::string>& paths);
std::string conflict_text(const stager::ReplayConflict& conflict);
std::string dropped_commits_text(size_t count);
// How to settle a conflict between commits in the stage.
std::string way_to_settle(Context& context, bool is_pinned);
// Says, once, that a live stage which holds commits does not hold still, if the workspace's HEAD has moved.
void tell_of_drift(Context& context);

}  // namespace stage::cli
