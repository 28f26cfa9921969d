#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "state/record.h"

namespace stage::home {

// Returns a tool's settings without the passwords and tokens in them. It knows INI, TOML, YAML, JSON, XML and Java
// properties well enough to leave them valid. A reference to a variable, such as ${NPM_TOKEN}, is no token and stays.
std::string without_tokens(std::string_view settings);

// True if the record is the home layer's filtered copy of a settings file, and no command has changed it.
bool is_copy_without_tokens(const layer::Record& record, const layer::Base* base);

// Reads a settings file and removes its tokens. Returns nullopt if it has none, or is no regular file that we may read.
std::optional<std::string> read_without_tokens(const std::string& path);

}  // namespace stage::home
