#pragma once

#include <optional>
#include <string>
#include <variant>

#include "layer/snapshot.h"

namespace stage::stager {

// A symlink's target, or a regular file's bytes.
using StagedFile = std::variant<std::string, layer::Content>;

// What `stage show` prints for a path. Throws Error if the path is no changed file or symlink. `typed` is the path as
// the user wrote it, and `ref` the checkpoint that the snapshot is at, if it is at one.
StagedFile open_staged_file(const layer::Snapshot& snapshot, const std::string& path, const std::string& typed,
                            const std::optional<std::string>& ref);

}  // namespace stage::stager
