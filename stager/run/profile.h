#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/run/settings.h"

namespace stage::run {

// The options for one agent.
struct Profile {
  std::string name;
  Settings settings;
  // Files in $HOME that hold a login and nothing else, as absolute paths. A change to one reaches the real home.
  std::vector<std::string> logins;
  // A login that holds one of these texts is more than a login, and stays in the stage.
  std::vector<std::string> login_refuses;
  // Paths in $HOME that hold conversations and are written to the real home. They are absolute, and need not exist. One
  // that ends in a slash is a directory.
  std::vector<std::string> keep;
  // Files that no other agent may read, besides the logins. Changes to them stay in the stage.
  std::vector<std::string> secrets;
  std::string note;  // for the user, at the start
};

// The user's own profile of that name, else the built-in one. A bad file is a usage error.
std::optional<Profile> find_profile(const std::string& name);
Profile read_profile_file(const std::string& path);
std::vector<Profile> built_in_profiles();

// What it opens, on one line.
std::string describe(const Profile& profile);

}  // namespace stage::run
