#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stager/apply/commit/scratch.h"

namespace stage::stager {

// Where the file that a move brings comes from. The first field that is set, and works, is used.
struct Source {
  // Moves of one volume with the same group, other than {0, 0}, become names of one inode.
  std::pair<uint64_t, uint64_t> group;
  std::optional<std::string> workspace_inode;  // the path of a workspace file to make a hard link to
  std::optional<std::string> history_inode;    // the path of a file in the undo history to make a hard link to
  std::optional<std::string> bytes;
  std::function<std::optional<layer::Content>()> content;
  bool has_other_bytes = false;  // the path gets other bytes than it had, and so a new mtime
};

// A move that has been planned but not yet prepared, with the source of its file.
struct Draft {
  PlannedMove move;
  Source source;
};

// Is called during the preparation, with the number of files that are ready.
using Progress = std::function<void(size_t done, size_t total)>;

// Sorts the drafts, after adding one for each directory whose entries they change.
void complete_drafts(std::vector<Draft>& drafts, const Roots& roots);

// Sets `surviving_name` in each move whose displaced inode keeps a name in the workspace.
void find_surviving_names(std::vector<Draft>& drafts, const Roots& roots);

// Puts each incoming file in its slot, and completes its image. With `keep_displaced`, it also copies each displaced
// file that cannot simply be renamed into the undo history. Nothing that the workspace shows is changed.
void prepare_files(std::vector<Draft>& drafts, const Roots& roots, const Scratch& scratch, bool keep_displaced,
                   const Progress& progress);

}  // namespace stage::stager
