#pragma once

#include <string_view>

// The server's log, on its standard error. This header keeps spdlog out of every other file.
namespace stage::log {

void info(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);

}  // namespace stage::log
