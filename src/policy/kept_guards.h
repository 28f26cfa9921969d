#pragma once

#include <string>
#include <vector>

#include "policy/policy.h"
#include "store/stage.h"

// A `guard` rule acts at `apply`, long after the mount that was given it, so each stage keeps those of all its mounts.
// They have a file of their own: damage to the catalogue must neither stop an apply nor release a guarded change.
namespace stage::policy {

// The server calls it before the view answers.
void keep_guards(const store::Stage& stage, const Rules& rules);
// For a fork, whose directory is still being filled.
void copy_kept_guards(const store::Stage& from, const std::string& directory);
// Adds the kept guards to today's rules. The default guards go if no mount of the stage had them.
void add_kept_guards(Rules& rules, const store::Stage& stage);

// Any rules but the defaults are stored twice, and readers use whichever copy is sound. Returns the copy that is not,
// if any. Throws Error if the rules cannot be read from either.
std::vector<std::string> damaged_guard_files(const store::Stage& stage);
// Writes that copy again from the sound one.
void repair_guard_files(const store::Stage& stage);

}  // namespace stage::policy
