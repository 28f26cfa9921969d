#pragma once

#include <optional>
#include <string>

#include "stager/changes.h"

namespace stage::stager {

// Sets `conflict` on each change that would stop an apply. `changes` are all of the snapshot's, classified.
void mark_conflicts(Changes& changes, const layer::Snapshot& snapshot);

// What an apply would write for a file that the workspace has changed too. Nothing if it would write the staged bytes,
// or meet a conflict.
std::optional<std::string> merged_text(const Change& change, const layer::Snapshot& snapshot);

}  // namespace stage::stager
