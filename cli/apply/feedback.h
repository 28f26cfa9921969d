#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stager/apply/session.h"

namespace stage::cli {

// Messages on standard error and, on a terminal, a line of progress once the work has taken a while.
stager::Feedback terminal_feedback();

// The first 20 of `count` lines, and then how many more there are. It is for the indented part of a message.
std::string first_lines(size_t count, const std::function<std::string(size_t index)>& line);
// first_lines() with a path on each line.
std::string path_lines(const std::vector<std::string>& paths);

// "1 file was", "2 files were", or for a dry run "2 files would be".
std::string files_were(size_t count, bool dry_run);

}  // namespace stage::cli
