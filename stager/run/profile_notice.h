#pragma once

#include <string>
#include <vector>

#include "stager/run/request.h"

// What a run says of its profile before the command starts. All of it is printable.
namespace stage::run {

struct Notice {
  std::string message;  // empty if there is nothing to say
  std::string details;  // one a line
};

// What the profile and the user's defaults open, in one short line; then what they add to the command line.
Notice describe(const Profile& profile);
// Warnings about what the agent has outside but will not find in the sandbox.
std::vector<Notice> profile_warnings(const RunRequest& request);

}  // namespace stage::run
