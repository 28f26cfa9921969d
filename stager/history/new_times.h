#pragma once

#include <span>
#include <string>
#include <vector>

#include "stager/history/plan.h"
#include "stager/history/view_edit.h"

// A build tool goes by times. So a file that a verb gives other bytes gets the present time, and is then newer than
// whatever was built from its old ones. Git's own files keep theirs, by which git tells whether to trust its index.
namespace stage::stager {

struct AgedFile {
  std::string_view path;
  Time mtime;
};

// For files that get their new times together: how many nanoseconds after the first each one's is, from 1. They keep
// their order, but what git ignores comes first: it may have been built from sources that the user has edited since.
std::vector<uint32_t> rank_by_age(std::span<const AgedFile> files, const layer::Workspace& workspace);
// True if the edit has the view show a regular file at the path, with other bytes than it had there.
bool gets_other_bytes(const ViewEdit& edit, const std::string& path);
// Gives these paths new times in the view, where it shows a regular file.
void renew_times(ViewEdit& edit, store::Volume volume, const std::vector<std::string>& paths);
// The same for each path of the view that gets_other_bytes().
void renew_all_times(ViewEdit& edit, store::Volume volume);

// An idle file that leaves the stage would go back to the workspace's time. It keeps its later one while anything is
// staged that may have been built in between.
void keep_later_times(ViewEdit& edit, const Plan& plan, store::Volume volume);

}  // namespace stage::stager
