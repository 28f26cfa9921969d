#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stager/apply/commit/scratch.h"

namespace stage::stager {

// Where the file that a move brings comes from. The first that can be had is used.
struct Source {
  // Moves of one volume with the same group, other than {0, 0}, become names of one inode.
  std::pair<uint64_t, uint64_t> group;
  std::optional<std::string> workspace_inode;  // the path of an entry to make another name of
  std::optional<std::string> history_inode;    // the same in the state directory
  std::optional<std::string> bytes;
  std::function<std::optional<layer::Content>()> content;
  bool has_other_bytes = false;  // than its path has had, so that it is to get a new time
};

// A plan in the making. The moves need not be in order yet.
struct Draft {
  PlannedMove move;
  Source source;
};

// Called now and then, with how many files are ready.
using Progress = std::function<void(size_t done, size_t total)>;

// Sorts the drafts, after adding one for each directory whose entries they change.
void complete_drafts(std::vector<Draft>& drafts, const Roots& roots);

// Sets PlannedMove::survivor wherever a displaced inode keeps a name in the workspace.
void find_surviving_names(std::vector<Draft>& drafts, const Roots& roots);

// Puts each file that is to come in its slot, and completes its image. With `keep_displaced`, copies to the state
// directory the files that could not stay there as they are. Changes nothing that the workspace shows.
void prepare_files(std::vector<Draft>& drafts, const Roots& roots, const Scratch& scratch, bool keep_displaced,
                   const Progress& progress);

}  // namespace stage::stager
