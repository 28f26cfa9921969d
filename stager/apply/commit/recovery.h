#pragma once

#include <optional>
#include <string>

#include "store/stage.h"

namespace stage::stager {

// Finishes or rolls back an apply or undo that was interrupted, whichever stage of the workspace it belongs to. Returns
// a sentence that says which it did. If there is none, this costs one system call. One that is still running is left
// alone.
std::optional<std::string> recover(const store::Stage& stage);
// The same for a caller that holds the workspace's lock, and no Editor.
std::optional<std::string> recover_locked(const store::Stage& stage);

}  // namespace stage::stager
