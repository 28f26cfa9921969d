#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "state/record.h"

namespace stage::home {

// A tool's settings less the passwords and tokens among them. It knows INI, TOML, YAML, JSON, XML and Java's properties
// well enough to leave them valid. A reference to a variable, as ${NPM_TOKEN}, is no token and stays.
std::string without_tokens(std::string_view settings);

// True for the copy that the home layer holds of such a file, as long as no command has changed it.
bool is_copy_without_tokens(const layer::Record& record, const layer::Base* base);

// What the file at this path is without them. Nothing if it has none, or is no regular file that we may read.
std::optional<std::string> read_without_tokens(const std::string& path);

}  // namespace stage::home
