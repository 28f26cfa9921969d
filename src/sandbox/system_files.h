#pragma once

#include <string>
#include <vector>

#include "sandbox/plan.h"

namespace stage::sandbox {

// A file that the command finds in place of the host's.
struct SystemFile {
  std::string path;  // as the command sees it, without symlinks
  std::string content;
};

// Those that programs need in order to work in the plan's namespaces: the resolver's, and ssh's. `home` is the real
// one, or empty. What the plan hides or makes writable stays as it is.
std::vector<SystemFile> system_files_for(const Plan& plan, const std::string& home);

}  // namespace stage::sandbox
