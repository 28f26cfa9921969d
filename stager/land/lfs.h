#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "data/data_store.h"
#include "stager/git/command.h"

// Git LFS without git-lfs, which would change the repository's store, hooks and configuration.
namespace stage::stager {

constexpr size_t kLongestLfsPointer = 1024;

// The paths of files of our own, by the name that each would have in a git directory: "lfs/objects/ab/cd/abcd...".
using LfsFiles = std::map<std::string, std::string>;

// The name of the object that a blob points to. Nothing if it is no pointer.
std::optional<std::string> lfs_object_named_by(std::string_view blob);
std::string lfs_pointer_to(const layer::Content& content);
bool is_lfs_object(const layer::Content& content, std::string_view name);

// The same arguments, with the filter switched off.
Git::Arguments without_lfs(const Git::Arguments& arguments);

}  // namespace stage::stager
