#pragma once

#include "stager/pack/format/lines.h"
#include "stager/pack/format/refusal.h"

namespace stage::pack {

constexpr std::string_view kObjectsMember = "git/objects.pack";

// Reads a git packfile to its end, and refuses it if it would expand to more objects or bytes than the limits allow; a
// delta of a few bytes can ask for any size. Checking the objects themselves is left to git.
void measure_git_objects(const Source& source, size_t id_digits, const Limits& limits);

}  // namespace stage::pack
