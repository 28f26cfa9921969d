#pragma once

#include <string>
#include <vector>

namespace stage::sandbox {

// Both give paths under a home directory, whether or not they exist. One that is a symlink is given as its target.

// Where keys and cloud credentials are kept.
std::vector<std::string> credential_paths(const std::string& home);
// The files in which tools keep their tokens among settings that they need, such as a registry's address.
std::vector<std::string> settings_paths(const std::string& home);

// The names of private keys, wherever they lie.
std::vector<std::string> private_key_names();

}  // namespace stage::sandbox
