#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/changes/changes.h"

// What a stage holds of git's own files, in git's terms.
namespace stage::stager {

// As find_changes(), less each git index that was only refreshed.
Changes find_real_changes(const layer::Snapshot& snapshot);

struct GitSummary {
  std::string directory;  // ".git", "vendor/lib/.git", or "" for the root of the git volume
  // Never empty, and safe for a terminal: "2 commits on main", "new branch fix, 1 commit", "index changed".
  std::vector<std::string> phrases;
};

// One for each git directory with changes that are not guarded, in either volume. `changes` are classified.
std::vector<GitSummary> summarize_git(const Changes& changes, const layer::Snapshot& snapshot);

// A warning, safe for a terminal, if the workspace's HEAD has moved since the oldest change in the workspace volume.
std::optional<std::string> moved_head_warning(const layer::Snapshot& snapshot, std::optional<Time> last_apply);

}  // namespace stage::stager
