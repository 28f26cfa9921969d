#pragma once

#include <string>
#include <vector>

#include "stager/changes/classifier.h"
#include "stager/changes/git_report.h"

namespace stage::stager {

// A path that staged commits, or a staged index, change.
struct GitPath {
  std::string path;  // in the workspace
  Kind kind = Kind::modified;
  bool is_deleted_again = false;  // one commit adds it, and a later one deletes it
  ObjectIds commits;              // those that change it, oldest first; none if only the index does
  bool guarded = false;
  bool ignored = false;
  bool is_listed = false;  // the changes of the work tree say as much
};

// Sorted by path. `changes` and `classifier` are the workspace volume's. It reads the paths of the report's commits;
// if git fails, it sets the report's failure and gives what it has.
std::vector<GitPath> find_git_paths(GitReport& report, const Changes& changes, Classifier& classifier);

}  // namespace stage::stager
