#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace stage::control {

struct User {
  pid_t pid;
  std::string program;
};

// The processes that we may inspect which stand in, run from, have open or map something of the view at a mount point,
// in whichever mount namespace. It sends the view no request.
std::vector<User> users_of(const std::string& mount_point);

}  // namespace stage::control
