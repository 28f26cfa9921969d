#pragma once

#include <string>
#include <vector>

#include "stager/run/profile.h"

// The user's config.json, profiles and policy can widen every later run, so no command may change them.
namespace stage::run {

// Their directory, and whatever its symlinks lead to. Each is without symlinks, and need not exist.
std::vector<std::string> own_config_paths();

// Keeps them read-only under a --rw path. A usage error if that cannot be done, or if the profile would carry one of
// them to the real home.
void protect_own_config(Settings& settings, const Profile& profile);

}  // namespace stage::run
