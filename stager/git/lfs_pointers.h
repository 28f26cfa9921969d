#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "stager/git/command.h"

// Reads and writes the pointers that Git LFS commits in place of a file. The name of an LFS object is its path in a git
// directory, "lfs/objects/ab/cd/abcd...".
namespace stage::stager {

constexpr size_t kLongestLfsPointer = 1024;

std::string lfs_pointer(std::string_view sha256, uint64_t size);
// Returns the name of the LFS object that a blob points to, or nullopt if it is no pointer.
std::optional<std::string> lfs_object_named_by(std::string_view blob);
// Returns the names that the pointers among some git objects point to. `ids` has one object's id on each line.
std::set<std::string> lfs_objects_named_in(const Git& git, const std::string& ids);

}  // namespace stage::stager
