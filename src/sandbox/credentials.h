#pragma once

#include <string>
#include <vector>

namespace stage::sandbox {

// The first two functions return paths under `home`, whether or not they exist. A symlink is replaced by its target.

// The files and directories that hold keys and cloud credentials.
std::vector<std::string> credential_paths(const std::string& home);
// The files in which tools keep their tokens among settings that they need, such as a registry's address.
std::vector<std::string> settings_paths(const std::string& home);

// The file names that mark a private key in any directory.
std::vector<std::string> private_key_names();

}  // namespace stage::sandbox
