#pragma once

#include <string_view>

namespace stage::run {

// How a run tells the user of something while it goes on: a message, and remedies one a line. Both are printable.
using Say = void (*)(std::string_view message, std::string_view remedy);

}  // namespace stage::run
