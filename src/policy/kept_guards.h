#pragma once

#include <string>
#include <vector>

#include "policy/policy.h"
#include "store/stage.h"

// A `guard` rule acts at `apply`, long after the mount that was given it. So each stage stores the guards of all its
// mounts. They have a file of their own, since damage to the catalogue must neither stop an apply nor release a guarded
// change.
namespace stage::policy {

// Adds the guards among `rules` to the stored ones. The server calls this before the view answers any request.
void keep_guards(const store::Stage& stage, const Rules& rules);
// Copies the stored guards into the directory of a fork that is being made.
void copy_kept_guards(const store::Stage& from, const std::string& directory);
// Adds the stored guards to today's rules. It removes the default guards if no mount of the stage had them.
void add_kept_guards(Rules& rules, const store::Stage& stage);

// Any rules but the defaults are stored twice, and readers use whichever copy is sound. Returns the copy that is not,
// if any. Throws Error if the rules cannot be read from either.
std::vector<std::string> damaged_guard_files(const store::Stage& stage);
// Writes that copy again from the sound one.
void repair_guard_files(const store::Stage& stage);

}  // namespace stage::policy
