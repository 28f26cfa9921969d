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
  bool is_listed = false;  // the list of changed files already shows this, so `status` need not repeat it
};

// The paths that the report's commits and indexes change, sorted. `changes` and `classifier` are the workspace
// volume's. If git fails, this sets the report's `failure` and returns the paths found so far.
std::vector<GitPath> find_git_paths(GitReport& report, const Changes& changes, Classifier& classifier);

}  // namespace stage::stager
