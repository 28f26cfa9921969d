#pragma once

#include <string>

#include "stager/git/view/files.h"

namespace stage::stager {

// Copies the branches and tags that the user has made since the reftable was held into the view. Otherwise they would
// be hidden, and a new worktree of the user's would be on a branch that does not exist. They go in a table below all
// others, with the update index kUsersRefIndex, which marks them as no change of the stage's. No git may be running in
// the view. Returns true if it added any.
bool show_users_new_refs(MountedGitFiles& files, const std::string& repository);

}  // namespace stage::stager
