#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/stage.h"

// The files that hold just a path. `workspace` is checked by the name of its directory, which is the path's hash. Each
// `VOLUME.root` has a twin with a checksum, `VOLUME.root.sealed`, so that damage to either one changes nothing.
namespace stage::store {

std::optional<std::string> read_root(const std::string& file);
// Both files, durably, unless they are right already.
void write_root(const std::string& file, const std::string& path);

// The files that are not what they should be.
std::vector<std::string> damaged_labels(const Stage& stage);
// Writes those again.
void mend_labels(const Stage& stage);

}  // namespace stage::store
