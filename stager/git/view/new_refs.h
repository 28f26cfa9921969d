#pragma once

#include <string>

#include "stager/git/view/files.h"

namespace stage::stager {

// A held reftable would hide the branches and tags that the user makes later, and a worktree of theirs would be on a
// branch that does not exist. This puts them in a table at the bottom of the view's stack, with kUsersRefIndex, by
// which they are no change of the stage's. No git may be running in the view. True if the view now shows more.
bool show_users_new_refs(MountedGitFiles& files, const std::string& repository);

}  // namespace stage::stager
