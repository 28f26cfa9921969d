#pragma once

#include <vector>

#include "stager/apply/commit/prepare.h"

// Takes git's own lock files, such as index.lock, while an apply replaces git's files. Our locks are symlinks, whose
// target says who made them and appears atomically. So after a kill they can be told from those of a running git.
namespace stage::stager {

// Sets `git_locked` and `git_index` where they apply, and returns the files to lock. The drafts are sorted.
std::vector<Place> plan_git_locks(std::vector<Draft>& drafts, const Roots& roots);

// Gives a running git a few seconds to finish. Throws an Error with the exit code of a conflict if it does not.
void await_git_locks(const std::vector<Place>& files, const Roots& roots);
// Throws ConcurrentChange if git has taken one of the locks first.
void take_git_locks(const std::vector<Place>& files, const Roots& roots);
// Removes only the locks that we made.
void release_git_locks(const std::vector<Place>& files, const Roots& roots);

}  // namespace stage::stager
