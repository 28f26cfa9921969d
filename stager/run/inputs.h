#pragma once

#include <functional>
#include <string>

#include "base/fd.h"

namespace stage::run {

// One --put NAME=FILE.
struct Input {
  std::string name;  // a path in the workspace
  Fd file;
};

// A usage error for a NAME that could leave the workspace, or a FILE that cannot be read. `absolute` resolves FILE.
Input open_input(const std::string& argument, const std::function<std::string(const std::string&)>& absolute);
// Writes the file into the stage through the view, so the policy applies to it. It follows no symlink.
void put_input(const Input& input, const std::string& view);

}  // namespace stage::run
