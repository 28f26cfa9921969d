#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/context.h"
#include "stager/apply/session.h"

namespace stage::cli {

// Messages on standard error and, on a terminal, a line of progress once the work has taken a while.
stager::Feedback terminal_feedback();

// The first 20 of `count` lines, and then how many more there are. It is for the indented part of a message.
std::string first_lines(size_t count, const std::function<std::string(size_t index)>& line);
// first_lines() with a path on each line.
std::string path_lines(const std::vector<std::string>& paths);

// Says what a verb has done, and that `undo` takes it back.
void say_undoable(Context& context, const std::string& message);
// Says "applied EXTENT" in that way, or for a dry run "would apply EXTENT". `verb` is "apply", and `past` "applied".
void say_outcome(Context& context, std::string_view verb, std::string_view past, const std::string& extent,
                 bool dry_run);

// "1 file was", "2 files were", or for a dry run "2 files would be".
std::string files_were(size_t count, bool dry_run);

}  // namespace stage::cli
