#pragma once

#include <string>
#include <vector>

#include "store/stage.h"

// Stages are found by their name and their workspace's path, and either may change. To know a workspace again at
// another path, its stages share a file, `directory`, with its inode number and birth time.
namespace stage::stager {

// Neither stage may be in use, and the new name must be free.
void rename_stage(const store::Stage& stage, const store::Stage& renamed);
// Gives all stages of `old_workspace` to the workspace of `here`, which has none, and returns their names. If the two
// are the same, it only notes that the directory which is there now is theirs.
std::vector<std::string> move_stages(const std::string& old_workspace, const store::Stage& here);

// Writes the file `directory` unless it exists. It never throws, as the file serves only for hints.
void note_directory(const store::Stage& stage);
// True if the workspace's path now leads to another directory, unless that is a new clone of the same project.
bool has_other_directory(const store::Stage& stage);
// The paths under which the workspace's directory has stages, other than the one that it has now.
std::vector<std::string> earlier_paths_of(const store::Stage& stage);

}  // namespace stage::stager
