#pragma once

#include <string>
#include <vector>

namespace stage::sandbox {

// Where keys and cloud credentials are kept under a home directory, whether or not they exist. One that is a symlink
// is given as its target.
std::vector<std::string> credential_paths(const std::string& home);

// The names of private keys, wherever they lie.
std::vector<std::string> private_key_names();

}  // namespace stage::sandbox
