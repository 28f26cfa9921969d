#pragma once

#include <string>
#include <vector>

namespace stage::sandbox {

// Where keys and cloud credentials are kept under a home directory, whether or not they exist. One that is a symlink
// is given as its target. `is_in_use` if it is the command's $HOME, where tools look for their settings too.
std::vector<std::string> credential_paths(const std::string& home, bool is_in_use);

// The names of private keys, wherever they lie.
std::vector<std::string> private_key_names();

}  // namespace stage::sandbox
