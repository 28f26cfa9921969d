#pragma once

#include <cstdint>
#include <optional>

#include "base/json_writer.h"
#include "data/pinned_base.h"

namespace stage::stager {

// How many commits the workspace's HEAD has that the base lacks. Nothing if git cannot tell.
std::optional<uint64_t> commits_behind(const store::Stage& stage, const layer::PinnedBase& base);
// Writes a JSON object with `kind`, `commit`, `branch` and `behind`. `base` is null for a live stage.
void write_base(JsonWriter& json, const store::Stage& stage, const layer::PinnedBase* base);

}  // namespace stage::stager
