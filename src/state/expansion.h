#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "state/lower.h"
#include "state/state.h"

// The server moves a directory, or changes a hard link, with one record, and leaves the other paths that this affects
// unsaid. Expansion gives each of those an entry and a claim, so that verbs meet no name that the state lacks, and no
// checkpoint depends on a workspace directory that an apply may move. The view stays the same, and goes on following
// the workspace as it would have: see normal_form.h.
namespace stage::layer {

bool has_moved(const State& state, const Record& record);
// The steps that stage each child of a moved directory as a file that has moved by itself, at any depth. A directory
// that cannot be read is passed over.
Transaction expand_directory(const State& state, const Record& moved, const Lower& lower);
// The same for just one workspace path under the directory's origin, and the directories on the way to it.
Transaction expand_way_to(const State& state, const Record& moved, std::string_view path, const Lower& lower);
Transaction expand_moved_directories(const State& state, const Lower& lower);
// For just these names of the directory's origin, and nothing under them.
Transaction expand_children(const State& state, const Record& moved, const std::vector<std::string>& names,
                            const Lower& lower);
// True if any change to a workspace directory from now on moves its ctime.
bool is_settled(const Version& directory);
// For a moved directory that is expanded, from a listing of its origin that was made once that had settled.
Record with_known_children(Record moved, const Version& listed);
// True if the origin of a moved directory, which is now as `live`, has the same children as at its last expansion.
bool has_known_children(const Record& moved, const Version& live);

// True for a hard link whose content, mode or xattrs the stage has set.
bool is_changed_link(const Record& record);
// What expand_links() would ask Lower::find_names() for, so that the search can be made ahead.
std::vector<Origin> links_to_find(const State& state, const Lower& lower);
// The steps that stage the other names of each changed hard link. Expand the moved directories first.
Transaction expand_links(const State& state, const Lower& lower);

// False if neither expansion can ever have anything to do, until the stage moves a directory or changes a hard link.
bool is_expandable(const State& state);

// Builds the steps that give workspace paths an entry in their own place. The state must not change meanwhile.
class EntryMaker {
 public:
  EntryMaker(const State& state, const Lower& lower, Transaction& steps)
      : state_(state), lower_(lower), steps_(steps) {}

  // False, with nothing added, unless the view shows the workspace's entry at `path`.
  bool add(std::string_view path, NodeId file, const Base& base);
  // Gives a directory, and each above it, a record that changes nothing. Nothing unless the view shows the workspace's.
  std::optional<NodeId> open_directory(std::string_view path);

 private:
  const State& state_;
  const Lower& lower_;
  Transaction& steps_;
  StringMap<NodeId> opened_;  // the directories on the way that the steps give a record
};

}  // namespace stage::layer
