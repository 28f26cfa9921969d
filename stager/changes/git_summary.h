#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/changes/changes.h"

// The list of changes, with git's own behaviour taken into account. git_report.h describes refs and commits.
namespace stage::stager {

// As find_changes(), but without an index that git has only refreshed, as `git status` does.
Changes find_real_changes(const layer::Snapshot& snapshot);

// A warning, safe for a terminal, if the workspace's HEAD has moved since the oldest of the workspace volume's changes.
std::optional<std::string> moved_head_warning(const layer::Snapshot& snapshot, const Changes& changes,
                                              std::optional<Time> last_apply);

}  // namespace stage::stager
