#pragma once

#include <string>

#include "stager/changes/changes.h"

namespace stage::cli {

struct ListingOptions {
  bool all = false;  // neither fold nor cut
  bool color = false;
  std::string prefix;  // paths are shown relative to this directory of the workspace
};

// The path relative to the directory `prefix`, with "../" where needed. Safe for a terminal.
std::string shown_path(std::string_view path, bool is_directory, std::string_view prefix);
// "added", "deleted" and so on, padded to one width.
std::string kind_label(stager::Kind kind, bool color);
// Joins about `most` of the lines, or all if the options say so, and counts the rest in a last line.
std::string cut_lines(const std::vector<std::string>& lines, size_t most, const ListingOptions& options,
                      std::string_view indent = "  ");

// The lines of `status` for classified changes. Unless `all`, it leaves out `.git`, folds each directory that is
// ignored or wholly new, deleted or moved, and stops after a screenful.
std::string list_changes(const stager::Changes& changes, const layer::Workspace& workspace,
                         const ListingOptions& options);
// These two also stop after a few lines, but fold no directory.
std::string list_conflicts(const stager::Changes& changes, const ListingOptions& options);
std::string list_guarded(const stager::Changes& changes, const ListingOptions& options);

}  // namespace stage::cli
