#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "base/hash.h"
#include "store/stage.h"

namespace stage::stager {

// By its name: the index of a repository, a submodule or a linked worktree.
bool is_git_index(store::Volume volume, std::string_view path);
bool looks_like_index(std::string_view bytes);

// Of what an index says, without the times and inode numbers that a refresh rewrites. Bytes that cannot be parsed count
// as they are.
Digest digest_of_index(std::string_view bytes);
// True if they differ by no more than a refresh.
bool same_index(std::string_view bytes, std::string_view other_bytes);
// The ids, in hexadecimal, of the objects that it names. Nothing if it cannot be parsed, or is split.
std::optional<std::unordered_set<std::string>> objects_in_index(std::string_view bytes);

}  // namespace stage::stager
