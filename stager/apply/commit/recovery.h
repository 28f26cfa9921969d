#pragma once

#include <optional>
#include <string>

#include "store/stage.h"

namespace stage::stager {

// Brings the workspace to wholly before or wholly after an apply or undo of any of its stages that was cut short, and
// returns a sentence that says which. One system call if there is none; one that is still running is left alone.
std::optional<std::string> recover(const store::Stage& stage);
// The same for a caller that holds the workspace's lock, and no Editor.
std::optional<std::string> recover_locked(const store::Stage& stage);

}  // namespace stage::stager
