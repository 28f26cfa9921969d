#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "state/state.h"
#include "store/stage.h"

// Staged commits lean on workspace objects that the user's git may take for garbage. The stages of a workspace keep
// those objects together, as hard links or copies.
//   objects/VOLUME-HASH/repository   the path of the git directory
//   objects/VOLUME-HASH/objects/     laid out as git's own
//   objects/VOLUME-HASH/lfs/         laid out as its lfs/objects
//   objects/VOLUME-HASH/shallow      each line that its `shallow` has had
namespace stage::stager {

// Where the objects of a repository are kept. It need not exist. `git_directory` is the one that holds `objects`, such
// as ".git".
std::string kept_objects_directory(const store::Stage& stage, store::Volume volume, std::string_view git_directory);
// The same, and makes it. The caller holds a lease on the data.
std::string make_kept_objects_directory(const store::Stage& stage, store::Volume volume,
                                        std::string_view git_directory);

// Each takes what those two give.
std::string kept_lfs_directory(std::string_view kept_objects);
std::string kept_boundaries_file(std::string_view kept_objects);

// True for the names in `objects` of the directories that are kept: "pack", and "00" to "ff".
bool holds_object_files(std::string_view name);

// True if a state has objects, refs, reflogs or a held checkout of its own in that repository.
bool leans_on_objects(const layer::State& state, const std::string& git_directory);

// Frees the kept objects of each repository that no stage of the workspace leans on, now or at a mark. The caller holds
// the exclusive lease on the data. Returns the bytes freed.
uint64_t free_kept_objects(const store::Stage& any);

}  // namespace stage::stager
