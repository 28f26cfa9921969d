#pragma once

#include <string>

namespace stage::store {

// The workspace for a command that was typed in the directory `start`, without -C: the nearest directory at or above it
// that has stages, looking no higher than the top of its git work tree; else that top; else `start`. $HOME counts only
// if it is `start` itself, so that a dotfiles repository does not swallow every project.
std::string discover_workspace(const std::string& start);
// The workspace that -C names. `path` is absolute, and `typed` is what the user wrote.
std::string resolve_workspace(const std::string& path, const std::string& typed);
// A name for --new that no stage of the workspace has.
std::string fresh_name(const std::string& workspace);

}  // namespace stage::store
