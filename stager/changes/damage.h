#pragma once

#include <optional>
#include <string>

#include "stager/changes/changes.h"

// Changes whose stored bytes no longer match their checksums.
namespace stage::stager {

// Checks all of a file's stored bytes. If they are damaged, returns a phrase to follow the file's path: "is damaged:
// ...".
std::optional<std::string> damage_of(const layer::Record& record, const layer::Snapshot& snapshot);

// Sets the `conflict` of each damaged change to that phrase. It checks every small file that is not ignored. Of the
// other files it checks only the first 32 MiB, and then those whose data file looks altered, so that a large
// node_modules does not slow `status`.
void mark_damage(Changes& changes, const layer::Snapshot& snapshot);
// Calls mark_damage(), removes the damaged changes from `changes`, and returns them.
Changes take_damaged(Changes& changes, const layer::Snapshot& snapshot);

}  // namespace stage::stager
