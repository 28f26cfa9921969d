#pragma once

#include <optional>
#include <string>

#include "store/stage.h"

namespace stage::home {

// The real directory that lies under the stage's layer over $HOME. Nothing if it has no such layer, or that is gone.
std::optional<std::string> layer_root(const store::Stage& stage);

// An absolute path for a message, as "~/library" if it is under $HOME. Safe for a terminal.
std::string shown_in_home(const std::string& path);
// As shown_in_home(), and quoted as one word of a command.
std::string typed_in_home(const std::string& path);

}  // namespace stage::home
