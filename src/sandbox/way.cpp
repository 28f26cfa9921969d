#include "sandbox/way.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/path.h"

namespace stage::sandbox {

std::optional<Way> way_to(const std::string& path) {
  constexpr size_t kMostLinks = 40;  // as in the kernel
  Way way{.end = "/"};
  for (std::string rest = path; !rest.empty();) {
    const size_t slash = rest.find('/');
    const std::string name = rest.substr(0, slash);
    rest.erase(0, slash == std::string::npos ? slash : slash + 1);
    if (name.empty() || name == ".") continue;
    const std::string next = name == ".." ? std::string(parent_of(way.end)) : join(way.end, name);
    std::array<char, PATH_MAX> buffer{};
    const ssize_t size = readlink(next.c_str(), buffer.data(), buffer.size());
    if (size < 0 && errno == EINVAL) {
      way.end = next;
      continue;
    }
    if (size <= 0 || way.links.size() == kMostLinks) return std::nullopt;
    const std::string target(buffer.data(), size);
    way.links.push_back({next, target});
    if (target.starts_with('/')) way.end = "/";
    rest.insert(0, target + "/");
  }
  return way;
}

}  // namespace stage::sandbox
