#pragma once

#include <string_view>

#include "state/state.h"

namespace stage::layer {

// The workspace path of the outermost moved directory that has taken a borrowing record along under its old name.
// Empty if there is none. It points into the record.
std::string_view carrier_of(const State& state, const Record& record);

}  // namespace stage::layer
