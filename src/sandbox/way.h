#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stage::sandbox {

// How an absolute path of the host resolves.
struct Way {
  struct Link {
    std::string path;  // without symlinks before its last name
    std::string target;
  };

  std::vector<Link> links;
  std::string end;
};

// Nothing if it leads nowhere.
std::optional<Way> way_to(const std::string& path);

}  // namespace stage::sandbox
