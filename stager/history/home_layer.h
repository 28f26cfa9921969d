#pragma once

#include <string>
#include <vector>

#include "store/stage.h"

// Taking changes out of a stage's layer over $HOME.
namespace stage::stager {

// Discards for good the changes that `paths` cover, and returns their number. Logins and conversations are first
// carried to the real home or set aside; while a run is live they stay. Throws Error for a path that covers no change.
size_t discard_in_home(const store::Stage& stage, const std::vector<std::string>& paths);

// True if the layer has a directory at this absolute path.
bool has_directory_in_home(const store::Stage& stage, const std::string& path);

// Moves the changes that lie under the workspace of `other` into that stage, which must exist, with their bases.
// Returns their number.
size_t move_out_of_home(const store::Stage& stage, const store::Stage& other);

}  // namespace stage::stager
