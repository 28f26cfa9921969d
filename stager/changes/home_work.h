#pragma once

#include <string>
#include <vector>

#include "stager/changes/changes.h"

// What a stage's layer over $HOME holds. That layer is never applied, so the user must be told if it has real work and
// not only caches.
namespace stage::stager {

// As find_changes(), but without the copies of settings files from which the sandbox has removed the tokens.
Changes find_home_changes(const layer::Snapshot& home);

struct HomeWork {
  std::string path;  // absolute: a project, or another file or directory at the top of the home that is not hidden
  size_t changes = 0;
  bool is_directory = false;
  bool is_project = false;  // it has a repository or a build file, or files of the user's were changed in it
};

// The places in the layer that hold work, sorted by path. It leaves out what git ignores, and hidden directories that
// are not repositories.
std::vector<HomeWork> find_home_work(const store::Stage& stage);

}  // namespace stage::stager
