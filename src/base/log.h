#pragma once

#include <string_view>

// The server's log, on its standard error. This header keeps spdlog out of every other file.
namespace stage::log {

// Starts each line with the time and the level, as a server wants. Until this is called, a line starts with "stage: ",
// like any other message of a verb.
void show_times();
void warn(std::string_view message);
void error(std::string_view message);

}  // namespace stage::log
