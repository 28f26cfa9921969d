#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/changes/changes.h"

// Changes as a patch sees them: what one path holds before and after.
namespace stage::stager {

// One side of a Delta: a file, symlink or directory as some state of a view has it. It points into a Snapshot.
struct Side {
  const layer::Snapshot* snapshot = nullptr;
  std::string path;
  uint32_t mode = 0;  // with the file type
  uint64_t size = 0;
  // Where its bytes are: the first of these that is set, else in the workspace at `path`.
  std::optional<std::string> merged;
  const layer::Record* record = nullptr;
  const layer::Base* base = nullptr;

  bool is_directory() const { return S_ISDIR(mode); }
  // The bytes of a regular file. Nothing if they are gone or may not be read.
  std::optional<layer::Content> content() const;
  // A file's bytes or a symlink's target, in memory. Nothing if they are gone or may not be read.
  std::optional<std::string> bytes() const;
};

// What a state of the snapshot's volume shows at a path, if anything.
std::optional<Side> side_in(const layer::Snapshot& snapshot, const layer::State& state, const std::string& path);
// The paths that have a record or a claim, in no order. A path with both comes twice.
std::vector<std::string> staged_paths(const layer::Snapshot& snapshot);

// Compares two files or two symlinks. It reads them only if their sizes and origins do not settle the question.
bool same_content(const Side& before, const Side& after);

// What one path holds before and after. At least one side is set. A rename has both, with different paths.
struct Delta {
  std::optional<Side> before;
  std::optional<Side> after;
  std::string moved_from;  // the stage moved `after` here from that path
  int similarity = 0;      // of a rename, in per cent
  bool ignored = false;

  const std::string& path() const { return after ? after->path : before->path; }
  bool is_rename() const { return before && after && before->path != after->path; }
};

// Sorted by path.
using Deltas = std::vector<Delta>;

// The deltas from the workspace as it is now to what applying `changes` would make of it. Call find_renames() to pair
// them.
Deltas deltas_of(const layer::Snapshot& snapshot, const Changes& changes);
// The deltas from one state of a volume to another. Call find_renames() to pair them.
Deltas deltas_between(const layer::Snapshot& from, const layer::Snapshot& to);
// As deltas_between(), for just these paths, in two states of the snapshot's volume.
Deltas deltas_at(const layer::Snapshot& snapshot, const layer::State& from, const layer::State& to,
                 std::vector<std::string> paths);
// The deltas from the view of one stage to that of another, whatever their bases. It is defined in two_stages.cpp.
Deltas deltas_across(const layer::Snapshot& from, const layer::Snapshot& to);
// Sets `ignored` by the workspace's ignore rules. The result of deltas_of() has it already, from the changes.
void mark_ignored(Deltas& deltas, const layer::Workspace& workspace);

// Joins each deleted file with the added one that it became: by a move, or by being at least half the same.
void find_renames(Deltas& deltas);

// The deltas that `paths` cover. A PATH that covers none is an Error.
Deltas select_deltas(Deltas deltas, const std::vector<std::string>& paths);

}  // namespace stage::stager
