#pragma once

#include <functional>
#include <string>

#include "stager/apply/session.h"

namespace stage::cli {

// Messages on standard error and, on a terminal, a line of progress once the work has taken a while.
stager::Feedback terminal_feedback();

// Up to a screenful of lines, as the remedy of a message; then how many more there are.
std::string first_lines(size_t count, const std::function<std::string(size_t index)>& line);

}  // namespace stage::cli
