#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace stage::control {

struct User {
  pid_t pid;
  std::string program;
};

// The processes that use the view at a mount point, in any mount namespace: as their directory or program, or through
// an open or mapped file. Only those that we may inspect are found. No request is sent to the view.
std::vector<User> users_of(const std::string& mount_point);
// Returns one such process other than this one, or 0. It tries `likely` first. The quick search looks only at each
// process's working directory.
enum class Search { quick, whole };
pid_t any_user_of(const std::string& mount_point, Search search, pid_t likely = 0);

}  // namespace stage::control
