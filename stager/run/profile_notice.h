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
// Where the agent will find less than it does outside.
std::vector<Notice> profile_warnings(const RunRequest& request);

}  // namespace stage::run
