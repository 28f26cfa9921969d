#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layer/snapshot.h"
#include "policy/policy.h"
#include "stager/git/directories.h"

namespace stage::stager {

enum class Kind { added, modified, deleted, type_changed, renamed };

std::string_view name_of(Kind kind);

// Counts of everything under a directory.
struct Contents {
  size_t entries = 0;
  size_t leaves = 0;  // files, and directories that are empty
  size_t files = 0;   // all entries but directories
};

// One path at which the view differs from the workspace. Its pointers are into the Snapshot that it came from.
struct Change {
  std::string path;
  Kind kind = Kind::added;
  std::string old_path;  // set for a rename. No `deleted` change lists this path, but it may be another change's `path`

  // What the view has at `path`; null if deleted. Hard links share one record.
  const layer::Record* record = nullptr;
  layer::Attributes attributes;  // the record's attributes, as the view shows them
  // `present` is what the workspace has at `path` now. `base` is what it had when the stage first changed, moved or
  // deleted that path.
  std::optional<layer::Version> present;
  const layer::Base* base = nullptr;
  // The same for `old_path`.
  std::optional<layer::Version> old_present;
  const layer::Base* old_base = nullptr;

  bool ignored = false;
  bool guarded = false;
  // Set if the change is guarded because something leads to it, and not because of its name: "a symlink from
  // .git/hooks/pre-commit leads here". Pass it through printable() before showing it.
  std::string guard_reason;
  // Why it cannot be applied as things stand, as the rest of a sentence that starts with the path. Empty if it can.
  std::string conflict;
  // Set only in an Overview, on an added directory that also stands for everything under it.
  std::optional<Contents> folded;

  // The file type (S_IFMT bits) that the path, or a rename's old path, had before and has after; 0 for none.
  uint32_t old_type() const;
  uint32_t new_type() const { return record != nullptr ? attributes.mode & S_IFMT : 0; }
  bool is_directory() const { return S_ISDIR(record != nullptr ? new_type() : old_type()); }
};

using Changes = std::vector<Change>;

// Finds every change, sorted by path, with each file and directory by itself. It leaves `ignored`, `guarded` and
// `conflict` unset. A staged file that equals the workspace's in content, mode and xattrs is no change. A rename is
// what the stage really moved; similar contents do not make one.
//  - The kind comes from comparing with the base, not with `present`. So an added path may have a `present`: the user
//    has made that path too, or it is the old path of a rename.
//  - A change of the root's mode or xattrs has the path "".
//  - Joining or splitting hard links is a change, even if the bytes stay the same.
//  - A path that is a directory in both the workspace and the view is never the old or new name of a rename.
//  - A file that was moved away and made anew, as editors do for a backup, is `modified` or no change, and the moved
//    one is `added`. So any kind may have a record that borrows from another path.
//  - Each directory that the workspace lacks above a change is `added`, even if the stage did not make it.
Changes find_changes(const layer::Snapshot& snapshot);

// The number of changes, including those inside folded directories.
size_t count_entries(const Changes& changes);

// Sets `ignored`, by the workspace's own ignore rules and index, and `guarded`.
void classify(Changes& changes, const layer::Snapshot& snapshot, const policy::Rules& rules);

}  // namespace stage::stager
