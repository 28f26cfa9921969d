#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/stage.h"

// A label is a file in the state directory that holds just a path. `workspace` is checked against the name of its
// directory, which is the path's hash. Each `VOLUME.root` has a second copy with a checksum, `VOLUME.root.sealed`, so
// damage to either one does no harm.
namespace stage::store {

std::optional<std::string> read_root(const std::string& file);
// Writes the label and its sealed copy durably, unless they are already right.
void write_root(const std::string& file, const std::string& path);

// The label files that are damaged or missing.
std::vector<std::string> damaged_labels(const Stage& stage);
// Writes the damaged label files again.
void mend_labels(const Stage& stage);

}  // namespace stage::store
