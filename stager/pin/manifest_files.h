#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "store/stage.h"

// The two files in which a pinned base stores the manifest of one volume. layer::Manifest reads whichever is sound.
// A base that an earlier version made has only the first.
namespace stage::stager {

bool has_manifest(const store::Stage& stage, uint32_t base, store::Volume volume);
// Writes both files durably.
void write_manifest(const store::Stage& stage, uint32_t base, store::Volume volume, std::string_view bytes);

// The file that is damaged or missing, if either is. Throws Error, with cause EIO, if neither can be read.
std::vector<std::string> damaged_manifest_files(const store::Stage& stage, uint32_t base, store::Volume volume);
// Writes that file again from the sound one.
void repair_manifest_files(const store::Stage& stage, uint32_t base, store::Volume volume);

}  // namespace stage::stager
