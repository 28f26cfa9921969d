#pragma once

#include <string_view>

#include "state/state.h"

namespace stage::layer {

// After `mv a b`, the file b/c/f has moved only because the directory a has. For such a file this returns the workspace
// path of the outermost moved directory, here "a". It returns "" for a file that was moved by itself. The record must
// borrow, and the result points into it.
std::string_view carrier_of(const State& state, const Record& record);

}  // namespace stage::layer
