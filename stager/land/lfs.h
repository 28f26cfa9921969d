#pragma once

#include <map>
#include <string>
#include <string_view>

#include "data/data_store.h"
#include "stager/git/command.h"
#include "stager/git/lfs_pointers.h"

// Git LFS, for landing. We do not run git-lfs, which would change the repository's store, hooks and
// configuration.
namespace stage::stager {

// Maps the name of an LFS object in a git directory, "lfs/objects/ab/cd/abcd...", to a temporary file with its bytes.
using LfsFiles = std::map<std::string, std::string>;

std::string lfs_pointer_to(const layer::Content& content);
bool is_lfs_object(const layer::Content& content, std::string_view name);

// Returns git's arguments with options in front that turn the LFS filter off.
Git::Arguments without_lfs(const Git::Arguments& arguments);

}  // namespace stage::stager
