#include "control/users.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "control/mounts.h"

namespace stage::control {
namespace {

// A view's device always has the major number 0.
bool is_on_device(const std::string& link, unsigned minor) {
  struct statx status {};
  return statx(AT_FDCWD, link.c_str(), AT_STATX_DONT_SYNC, 0, &status) == 0 && status.stx_dev_major == 0 &&
         status.stx_dev_minor == minor;
}

bool uses(const std::string& process, unsigned minor) {
  const auto is_there = [&](const std::string& link) { return is_on_device(process + link, minor); };
  if (is_there("/cwd") || is_there("/exe") || is_there("/root")) return true;
  const auto descriptors = list_directory(process + "/fd");
  return std::any_of(descriptors.begin(), descriptors.end(),
                     [&](const auto& fd) { return is_there("/fd/" + fd.name); }) ||
         read_file_if_present(process + "/maps").value_or("").find(fmt::format(" 00:{:02x} ", minor)) !=
             std::string::npos;
}

std::optional<unsigned> minor_of_view(const std::string& mount_point) {
  const auto view = view_holding(mount_point);
  return view ? std::optional<unsigned>(std::stoul(view->device.substr(view->device.find(':') + 1))) : std::nullopt;
}

}  // namespace

pid_t any_user_of(const std::string& mount_point, Search search, pid_t likely) {
  const auto minor = minor_of_view(mount_point);
  const auto is_user = [&](pid_t pid) {
    const std::string process = "/proc/" + std::to_string(pid);
    try {
      return pid != 0 && pid != getpid() &&
             (search == Search::quick ? is_on_device(process + "/cwd", *minor) : uses(process, *minor));
    } catch (const Error&) {
      return false;  // The process is another user's, or has ended.
    }
  };
  if (!minor) return 0;
  if (is_user(likely)) return likely;
  for (const auto& entry : list_directory("/proc")) {
    if (const auto pid = static_cast<pid_t>(std::strtol(entry.name.c_str(), nullptr, 10)); is_user(pid)) return pid;
  }
  return 0;
}

std::vector<User> users_of(const std::string& mount_point) {
  const auto minor = minor_of_view(mount_point);
  if (!minor) return {};
  std::vector<User> users;
  for (const auto& entry : list_directory("/proc")) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.name.c_str(), nullptr, 10));
    try {
      if (pid == 0 || !uses("/proc/" + entry.name, *minor)) continue;
      const std::string program = read_file_if_present("/proc/" + entry.name + "/comm").value_or("");
      users.push_back({pid, program.substr(0, program.find('\n'))});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is another user's, or has ended
    }
  }
  return users;
}

}  // namespace stage::control
