#pragma once

#include "stager/pack/format/lines.h"
#include "stager/pack/format/refusal.h"

namespace stage::pack {

constexpr std::string_view kObjectsMember = "git/objects.pack";

// Reads a pack file of git's to its end, and refuses it if git would make more objects or bytes of it than the limits
// allow. A delta of a few bytes can ask for any size. Whether the objects are sound is left to git.
void measure_git_objects(const Source& source, size_t id_digits, const Limits& limits);

}  // namespace stage::pack
