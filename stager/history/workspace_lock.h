#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "store/stage.h"

namespace stage::stager {

// Takes the lock for changing the workspace, or the marks of an undo history. Take it before any Editor.
Fd lock_workspace(const store::Stage& stage, const std::function<void()>& before_waiting);
// Returns an empty Fd if another process holds the lock.
Fd try_lock_workspace(const store::Stage& stage);

// The directory of the apply or undo in progress. It exists from before the first file is prepared until all is cleaned
// up. An apply's then becomes its entry in the undo history.
std::string intent_directory(const store::Stage& stage);
// When the plan in such a directory passed the point of no return, if it has.
std::optional<Time> time_of_commit(const std::string& directory);

}  // namespace stage::stager
