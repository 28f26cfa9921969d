#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "store/stage.h"

namespace stage::stager {

// Held by whoever changes the workspace, or an undo history's marks. Take it before any Editor.
Fd lock_workspace(const store::Stage& stage, const std::function<void()>& before_waiting);
// Empty if it is taken.
Fd try_lock_workspace(const store::Stage& stage);

// It exists from before the first file of an apply or undo is prepared until all is tidy, and then becomes the apply's
// entry in the undo history.
std::string intent_directory(const store::Stage& stage);
// When the plan in such a directory passed the point of no return, if it has.
std::optional<Time> time_of_commit(const std::string& directory);

}  // namespace stage::stager
