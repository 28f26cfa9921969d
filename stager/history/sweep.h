#pragma once

#include <cstdint>
#include <optional>

#include "store/stage.h"

namespace stage::stager {

// Makes durable what any writer has appended so far.
void sync_journals(const store::Stage& stage);
// Removes a file or a tree, and returns the bytes that it took.
uint64_t free_tree(const std::string& path);

// Frees the data that no stage of the workspace refers to, and what a killed `fork` or `rm` left; with no stage left,
// the shared directory too. `stage` need not exist. Each step leaves all that is needed, so it may be killed at any
// point. Returns the bytes freed, or nothing if other commands were reading data for all of `patience_ms`. Throws
// Error, and frees no data, if some journal cannot be read.
std::optional<uint64_t> sweep(const store::Stage& stage, int patience_ms);

}  // namespace stage::stager
