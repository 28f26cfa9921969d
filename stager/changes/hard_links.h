#pragma once

#include <string>
#include <vector>

#include "layer/snapshot.h"

namespace stage::stager {

// A workspace name that the stage never touched, and the staged record that the view shows for it.
struct LinkedName {
  std::string path;
  const layer::Record* record = nullptr;
  layer::Version present;
};

// The base of each name of a record's origin. Since an apply or an undo, the claim at its path may be another file's.
layer::Base base_of_origin(const layer::State& state, const layer::Record& record);

// The unclaimed names of each hard link whose content, mode or xattrs the stage changed. It takes an
// layer::InodeSearch.
std::vector<LinkedName> find_linked_names(const layer::Snapshot& snapshot);
// One such name for each of these hard links that has any, even if it is now the only one that the file has.
std::vector<LinkedName> find_one_name_each(const layer::Snapshot& snapshot,
                                           const std::vector<const layer::Record*>& records);

}  // namespace stage::stager
