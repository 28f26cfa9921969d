#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/history/lost_versions.h"
#include "store/stage.h"

// Finds what removing a stage would lose even though the stage has no changes.
namespace stage::stager {

// What the undo history holds that neither the workspace nor git's objects can give back. If there are more than
// `most`, it gives only one more. Throws Error if an entry cannot be read. Nothing may be changing the stage.
std::vector<OnlyCopy> find_only_copies(const store::Stage& stage, size_t most);

// The directory in which an interrupted apply has set files aside, if there are any. It outlasts every stage.
std::optional<std::string> rescued_directory(const store::Stage& stage);

}  // namespace stage::stager
