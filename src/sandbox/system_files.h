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

// Returns the files that programs need in order to work in the plan's namespaces: those of the resolver and of ssh.
// `home` is the real home directory, or empty. A file that the plan hides or makes writable is not replaced.
std::vector<SystemFile> system_files_for(const Plan& plan, const std::string& home);

}  // namespace stage::sandbox
