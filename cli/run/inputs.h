#pragma once

#include <string>

#include "base/fd.h"
#include "cli/context.h"

namespace stage::cli {

// One --put NAME=FILE.
struct Input {
  std::string name;  // a path in the workspace
  Fd file;
};

// A usage error for a NAME that could leave the workspace, or a FILE that cannot be read.
Input open_input(const std::string& argument, const Context& context);
// Writes it through the view, and so under the policy. Follows no symlink.
void put_input(const Input& input, const std::string& view);

}  // namespace stage::cli
