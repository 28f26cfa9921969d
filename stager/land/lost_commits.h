#pragma once

#include <string>

#include "stager/git/command.h"

// Tells whether rewritten history still holds the work of a commit. `git` is a scratch repository.
namespace stage::stager {

// True if a merge of `commit` into `tip` would change nothing, as after a squash.
bool adds_nothing(const Git& git, const std::string& commit, const std::string& tip);

// True if `tip` holds the work of `old_tip`: either adds_nothing(), or `tip` has a new version of each commit that only
// `old_tip` reaches. A new version has the same patch, or the same author, time and subject.
bool lives_on(const Git& git, const std::string& old_tip, const std::string& tip);

}  // namespace stage::stager
