#pragma once

#include <string>

#include "base/json_writer.h"
#include "cli/review/status_text.h"
#include "stager/review/git_status.h"

// The part of `status` that tells what happened in git.
namespace stage::cli {

// Each ref that moved, with its commits under it.
std::string list_git_refs(const stager::GitStatus& git, const ListingOptions& options);
// The paths that commits or indexes change and that the list of changes does not show.
std::string list_git_paths(const stager::GitStatus& git, const ListingOptions& options);
// The guarded paths that commits or indexes change, and what a plain apply would leave staged because of them.
std::string list_git_guarded(const stager::GitStatus& git, const ListingOptions& options);
// Writes a JSON array, with an object for each git directory.
void write_git_status(const stager::GitStatus& git, JsonWriter& json);

}  // namespace stage::cli
