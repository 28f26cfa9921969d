#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "data/data_store.h"
#include "stager/git/command.h"

// Reads and writes Git LFS pointers. We do not run git-lfs, which would change the repository's store, hooks and
// configuration.
namespace stage::stager {

constexpr size_t kLongestLfsPointer = 1024;

// Maps the name of an LFS object in a git directory, "lfs/objects/ab/cd/abcd...", to a temporary file with its bytes.
using LfsFiles = std::map<std::string, std::string>;

// Returns the name of the LFS object that a blob points to, or nullopt if it is no pointer.
std::optional<std::string> lfs_object_named_by(std::string_view blob);
std::string lfs_pointer_to(const layer::Content& content);
bool is_lfs_object(const layer::Content& content, std::string_view name);

// Returns git's arguments with options in front that turn the LFS filter off.
Git::Arguments without_lfs(const Git::Arguments& arguments);

}  // namespace stage::stager
