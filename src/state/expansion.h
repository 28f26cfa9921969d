#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "state/lower.h"
#include "state/state.h"

// The server stores `mv dir new`, or a write to a file with several hard links, as a single record, although it affects
// many paths. *Expansion* later gives each of those paths an entry and a claim. After it, verbs meet no changed path
// that the state lacks, and no checkpoint depends on a workspace directory that an apply may move. Expansion does not
// change what the view shows, nor how the view follows the workspace (see normal_form.h).
namespace stage::layer {

bool has_moved(const State& state, const Record& record);
// The steps that stage each child of a moved directory, at any depth, as if it had been moved by itself. A directory
// that cannot be read is skipped.
Transaction expand_directory(const State& state, const Record& moved, const Lower& lower);
// Expands only one workspace path under the directory's origin, and the directories that lead to it.
Transaction expand_way_to(const State& state, const Record& moved, std::string_view path, const Lower& lower);
Transaction expand_moved_directories(const State& state, const Lower& lower);
// Expands only these children of the directory's origin, and nothing under them.
Transaction expand_children(const State& state, const Record& moved, const std::vector<std::string>& names,
                            const Lower& lower);
// True if a workspace entry's ctime is old enough that any further change must give it a different one.
bool is_settled(const Version& version);
// Marks a moved directory as fully expanded. `listed` is the version of its origin that was listed, and must have been
// is_settled().
Record with_known_children(Record moved, const Version& listed);
// True if the origin of a moved directory, whose version is now `live`, has the same children as at its last expansion.
bool has_known_children(const Record& moved, const Version& live);

// True for a hard link whose content, mode or xattrs the stage has set.
bool is_changed_link(const Record& record);
// The inodes whose names expand_links() will search for. The search may walk the whole workspace, so a server does it
// beforehand, without its lock.
std::vector<Origin> links_to_find(const State& state, const Lower& lower);
// The steps that stage the other names of each changed hard link. Expand the moved directories first.
Transaction expand_links(const State& state, const Lower& lower);

// False if there can be nothing to expand until the stage next moves a directory or changes a hard link.
bool is_expandable(const State& state);

// Builds the steps that give workspace paths an entry in their own place. The state must not change meanwhile.
class EntryMaker {
 public:
  EntryMaker(const State& state, const Lower& lower, Transaction& steps)
      : state_(state), lower_(lower), steps_(steps) {}

  // Adds an entry and a claim for `path`. Returns false, and adds nothing, if the view does not show the workspace's
  // entry there.
  bool add(std::string_view path, NodeId file, const Base& base);
  // Gives a directory, and each above it, a record that changes nothing, and returns its id. Returns nothing if the
  // view does not show the workspace's directory at that path.
  std::optional<NodeId> open_directory(std::string_view path);

 private:
  const State& state_;
  const Lower& lower_;
  Transaction& steps_;
  StringMap<NodeId> opened_;  // the parent directories to which the steps give a record, by path
};

}  // namespace stage::layer
