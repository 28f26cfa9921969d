#pragma once

#include <string>
#include <vector>

#include "stager/changes/changes.h"

// What a stage's layer over $HOME holds. It is never applied, so what is more than a tool's cache must be named.
namespace stage::stager {

// As find_changes, less what the sandbox itself has put there.
Changes find_home_changes(const layer::Snapshot& home);

struct HomeWork {
  std::string path;  // absolute: a project, or another file or directory at the top of the home that is not hidden
  size_t changes = 0;
  bool is_directory = false;
  bool is_project = false;  // it has a repository or a build file, or files of the user's were changed in it
};

// Sorted by path. It leaves out hidden directories that are no repositories, and what git ignores.
std::vector<HomeWork> find_home_work(const store::Stage& stage);

}  // namespace stage::stager
