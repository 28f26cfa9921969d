#pragma once

#include <string>
#include <vector>

#include "stager/run/profile.h"
#include "store/stage.h"

namespace stage::run {

// Moves each of the profile's logins that a run has rewritten from the stage's home layer to the real `home`, unless
// the real one is newer. Either way the layer lets go of it, so that a later login outside shows. Returns a warning
// for each that it had to leave in the stage. It takes the stage's Editor, so the caller holds none.
std::vector<std::string> carry_logins(const store::Stage& stage, const std::string& home, const Profile& profile);

}  // namespace stage::run
