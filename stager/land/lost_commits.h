#pragma once

#include <string>

#include "stager/git/command.h"

// Whether history that has been rewritten still holds the work of a commit. `git` is a scratch repository.
namespace stage::stager {

// True if a merge of `commit` into `tip` would change nothing, as after a squash.
bool adds_nothing(const Git& git, const std::string& commit, const std::string& tip);

// True if that is so, or if `tip` has a later version of each commit that only `old_tip` reaches: one with the same
// patch, or with the same author, time and subject.
bool lives_on(const Git& git, const std::string& old_tip, const std::string& tip);

}  // namespace stage::stager
