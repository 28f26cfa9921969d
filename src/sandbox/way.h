#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stage::sandbox {

// The symlinks through which an absolute path of the host resolves, and where it ends.
struct Way {
  struct Link {
    std::string path;  // without symlinks before its last name
    std::string target;
  };

  std::vector<Link> links;
  std::string end;
};

// Returns nullopt if the path does not resolve.
std::optional<Way> way_to(const std::string& path);

}  // namespace stage::sandbox
