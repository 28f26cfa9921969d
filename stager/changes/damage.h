#pragma once

#include <optional>
#include <string>

#include "stager/changes/changes.h"

// Changes whose stored bytes no longer match their checksums.
namespace stage::stager {

// Reads all of a file's stored bytes. What is wrong with them, as the rest of a sentence that starts with its path.
std::optional<std::string> damage_of(const layer::Record& record, const layer::Snapshot& snapshot);

// Gives each damaged change that as its `conflict`. So that the cost follows the work, it reads every small file that
// is not ignored, but only some megabytes of the others, and beyond those the ones that show a sign of damage.
void mark_damage(Changes& changes, const layer::Snapshot& snapshot);
// The same, but moves them out of `changes`.
Changes take_damaged(Changes& changes, const layer::Snapshot& snapshot);

}  // namespace stage::stager
