#pragma once

#include <string>

#include "stager/changes/changes.h"

namespace stage::stager {

struct Summary {
  // These leave out what is ignored or in a `.git`, and directories with other changes under them.
  size_t added = 0;
  size_t modified = 0;  // includes changes of type
  size_t deleted = 0;
  size_t renamed = 0;
  size_t ignored = 0;  // files and directories, counted in the same way
  size_t in_git = 0;
  size_t commits = 0;  // the commits that `in_git` holds; the caller of summarize() sets this

  size_t files() const { return added + modified + deleted + renamed; }
  size_t total() const { return files() + ignored + in_git; }
  // "3 files changed (1 added, 2 modified), 2 commits, 40 ignored", or "no changes".
  std::string text() const;
};

// The changes need not be classified; then none counts as ignored.
Summary summarize(const Changes& changes);

// The number of changes that messages give: the Summary's total, but at least 1 if the list is not empty.
size_t count_changes(const Changes& changes);

struct StageCount {
  size_t changes = 0;        // count_changes(), over all applied volumes
  size_t changed_files = 0;  // as in JSON: each changed file and directory of the workspace volume
};

// A damaged journal is an Error.
StageCount count_changes(const store::Stage& stage);

}  // namespace stage::stager
