#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "state/state.h"
#include "store/stage.h"

// A staged commit may need an object that only the workspace has, and that the user's `git gc` would prune. So the
// stages of a workspace share a set of "kept objects": hard links to the repository's objects, or copies.
//
//   objects/VOLUME-HASH/repository   the path of the git directory
//   objects/VOLUME-HASH/objects/     laid out as git's `objects`
//   objects/VOLUME-HASH/lfs/         laid out as git's `lfs/objects`
//   objects/VOLUME-HASH/shallow      every line that git's `shallow` has ever had
namespace stage::stager {

// Returns the directory of a repository's kept objects, which need not exist. `git_directory` is the one that holds
// `objects`, such as ".git".
std::string kept_objects_directory(const store::Stage& stage, store::Volume volume, std::string_view git_directory);
// Like kept_objects_directory(), but also creates the directory. The caller must hold a lease on the data.
std::string make_kept_objects_directory(const store::Stage& stage, store::Volume volume,
                                        std::string_view git_directory);

// Return the paths of `lfs` and `shallow`, given the result of kept_objects_directory().
std::string kept_lfs_directory(std::string_view kept_objects);
std::string kept_boundaries_file(std::string_view kept_objects);

// True for the subdirectories of `objects` that are kept: "pack", and "00" to "ff".
bool holds_object_files(std::string_view name);

// True if the state has its own objects, refs, reflogs or HEAD in that repository, and so may need the kept objects.
bool needs_kept_objects(const layer::State& state, const std::string& git_directory);

// Frees the kept objects of each repository that no stage of the workspace needs, now or at a mark. The caller must
// hold the exclusive lease on the data. Returns the bytes freed.
uint64_t free_kept_objects(const store::Stage& any);

}  // namespace stage::stager
