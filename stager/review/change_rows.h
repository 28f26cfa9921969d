#pragma once

#include <string_view>
#include <vector>

#include "stager/changes/changes.h"

namespace stage::stager {

// One line of `status`: a change, or a directory that stands for the changes under it. It points into the Changes.
struct ChangeRow {
  const Change* change;
  std::string_view path;              // the change's own, or that of an ignored directory above it
  size_t files = 0;                   // how many files are folded into this row
  const Change* last_file = nullptr;  // the last of those
};

struct ChangeRows {
  std::vector<ChangeRow> wanted;
  std::vector<ChangeRow> ignored;
};

// Leaves out `.git`, and folds each directory that is ignored, or wholly new, deleted or moved, into one row.
ChangeRows fold_changes(const Changes& classified, const layer::Workspace& workspace);

}  // namespace stage::stager
