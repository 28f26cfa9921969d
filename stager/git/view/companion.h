#pragma once

#include <memory>

#include "layer/companion.h"
#include "layer/holder.h"

namespace stage::stager {

// Makes the companion that keeps git working in a mounted view while the user goes on using git in the workspace;
// docs/git.md says how. Returns null for the home volume.
std::unique_ptr<layer::Companion> make_git_companion(const store::Stage& stage, store::Volume volume,
                                                     layer::Holder holder);

}  // namespace stage::stager
