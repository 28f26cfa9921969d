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
// One of them, but not this process; 0 for none. It tries `likely` first. The quick search finds only one that stands
// in the view.
enum class Search { quick, whole };
pid_t any_user_of(const std::string& mount_point, Search search, pid_t likely = 0);

}  // namespace stage::control
