#pragma once

#include <string>
#include <vector>

// A shell script that starts with an agent's command, as a candidate of a race does.
namespace stage::run {

// The words of its first command, without their quotes and with nothing expanded. There is at least one.
std::vector<std::string> first_command_of(const std::string& script);
// The script with these words after the first.
std::string with_arguments(const std::string& script, const std::vector<std::string>& arguments);

}  // namespace stage::run
