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

// Ranks files that get new times together. A file's mtime is its rank in nanoseconds after a common start, counting
// from 1. The files keep their order, but those that git ignores come first: they may be builds of sources that the
// user has edited since.
std::vector<uint32_t> rank_by_age(std::span<const AgedFile> files, const layer::Workspace& workspace);
// True if, after the edit, the view shows a regular file at the path with other bytes than before.
bool gets_other_bytes(const ViewEdit& edit, const std::string& path);
// Gives these paths new times in the view, where it shows a regular file.
void renew_times(ViewEdit& edit, store::Volume volume, const std::vector<std::string>& paths);
// Gives new times to all paths of the view for which gets_other_bytes() is true.
void renew_all_times(ViewEdit& edit, store::Volume volume);

// touch a; make; apply src/. The file a is a no-op and leaves the stage, so its mtime would go back to the workspace's.
// This keeps the later mtime while any written file is staged, since that may have been built in between.
void keep_later_times(ViewEdit& edit, const Plan& plan, store::Volume volume);

}  // namespace stage::stager
