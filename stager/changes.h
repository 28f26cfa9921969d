#pragma once

#include <optional>
#include <string>
#include <vector>

#include "layer/snapshot.h"
#include "policy/policy.h"

namespace stage::stager {

enum class Kind { added, modified, deleted, type_changed, renamed };

// One path at which the view differs from the workspace. Its pointers are into the Snapshot that it came from.
struct Change {
  std::string path;
  Kind kind = Kind::added;
  std::string old_path;  // if renamed; that path is then no `deleted` change, though it may be another's `path`

  // What the view has at `path`; null if deleted. Hard links share one record.
  const layer::Record* record = nullptr;
  layer::Attributes attributes;  // the record's, as the view shows them
  // What the workspace has at `path` now, and what it had when the stage took the path over.
  std::optional<layer::Version> present;
  const layer::Base* base = nullptr;
  // The same for `old_path`.
  std::optional<layer::Version> old_present;
  const layer::Base* old_base = nullptr;

  bool ignored = false;
  bool guarded = false;
  // Why it cannot be applied as things stand, as the rest of a sentence that starts with the path. Empty if it can.
  std::string conflict;
};

using Changes = std::vector<Change>;

// Every change, sorted by path, each file and directory by itself; `ignored`, `guarded` and `conflict` are left unset.
// A staged file that equals the workspace's in content, mode and xattrs is none. The unstaged names of a changed hard
// link are found and included, with no base of their own. Only true moves are renames here.
Changes find_changes(const layer::Snapshot& snapshot);

// Sets `ignored`, by the workspace's own ignore rules and index, and `guarded`.
void classify(Changes& changes, const layer::Snapshot& snapshot, const policy::Rules& rules);

}  // namespace stage::stager
