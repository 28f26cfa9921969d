#pragma once

#include <optional>
#include <string>
#include <vector>

#include "home/sharing.h"
#include "sandbox/layout.h"
#include "stager/run/profile.h"

namespace stage::run {

// The logins and other secrets of the built-in profiles and of the user's, in an order that does not depend on `own`.
std::vector<sandbox::AgentSecret> agent_secrets(const std::optional<Profile>& own);

// The profile's logins and kept paths that lie under `home`, once the user's symlinks are followed.
home::Sharing sharing_of(const Profile& profile, const std::string& home);

// The name of a profile that has a secret at this absolute path.
std::optional<std::string> profile_with_secret(const std::string& path);
// The built-in ones, and those of the user that can be read.
std::vector<Profile> known_profiles();

}  // namespace stage::run
