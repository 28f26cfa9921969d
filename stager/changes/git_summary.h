#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/changes/changes.h"

// What a stage holds of git's own files, in git's terms. git_report.h has the details.
namespace stage::stager {

// As find_changes(), less what git only rewrote while it read, such as a refreshed index.
Changes find_real_changes(const layer::Snapshot& snapshot);

// A warning, safe for a terminal, if the workspace's HEAD has moved since the oldest of the workspace volume's changes.
std::optional<std::string> moved_head_warning(const layer::Snapshot& snapshot, const Changes& changes,
                                              std::optional<Time> last_apply);

}  // namespace stage::stager
