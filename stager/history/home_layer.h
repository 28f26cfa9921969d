#pragma once

#include <string>
#include <vector>

#include "store/stage.h"

// Taking changes out of a stage's layer over $HOME.
namespace stage::stager {

// Drops those that `paths` cover, for good, and returns their number. Logins and conversations are carried to the real
// home or set aside first; while a run is live they stay. A path that covers no change is an Error.
size_t discard_in_home(const store::Stage& stage, const std::vector<std::string>& paths);

// True if the layer has a directory at this absolute path.
bool has_directory_in_home(const store::Stage& stage, const std::string& path);

// Moves those under the workspace of `other`, which exists, into that stage, with their bases. Returns their number.
size_t move_out_of_home(const store::Stage& stage, const store::Stage& other);

}  // namespace stage::stager
