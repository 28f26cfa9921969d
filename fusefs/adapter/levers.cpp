#include "fusefs/adapter/levers.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <cstdlib>

#include "base/error.h"
#include "fusefs/adapter/libfuse.h"

namespace stage::fusefs {

std::vector<Lever> speed_levers() {
  utsname system{};
  check(uname(&system), "read the kernel's version");
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  const std::pair kernel(major, *rest == '.' ? std::strtol(rest + 1, nullptr, 10) : 0);
  const auto lever = [&](const char* name, std::pair<long, long> since, const char* gain) {
    return Lever{name, kernel >= since, fmt::format("{} (Linux {}.{})", gain, since.first, since.second)};
  };
  return {
      lever("cached listings and symlinks", {4, 20}, "a second walk sends no readdir"),
      lever("large requests", {4, 20}, "1 MiB a read or write"),
      lever("set-id bits dropped by the server", {5, 11}, "no getxattr before each write"),
      lever("expiring names", {6, 2}, "directory names stay cached for good"),
      lever("direct I/O", {6, 6}, "write-only and huge files are cached once, not twice"),
  };
}

std::string libfuse_version() {
  return fuse_pkgversion();
}

}  // namespace stage::fusefs
