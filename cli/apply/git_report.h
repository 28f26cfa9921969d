#pragma once

#include <vector>

#include "base/json_writer.h"
#include "cli/context.h"
#include "stager/git/outcome.h"

// What an apply does in git, for people and as JSON.
namespace stage::cli {

// Each note, with its command as it is to be typed in the current directory. A dry run gives no commands.
void tell_git_notes(const std::vector<stager::GitOutcome>& outcomes, Context& context, bool dry_run);
void write_git_outcomes(JsonWriter& json, const std::vector<stager::GitOutcome>& outcomes, Context& context);

}  // namespace stage::cli
