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

// What is under a directory.
struct Contents {
  size_t entries = 0;
  size_t leaves = 0;  // those of them that hold nothing
  size_t files = 0;   // those that are no directories
};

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
  // Set if it is guarded for what leads to it and not for its name, as "a symlink from .git/hooks/pre-commit leads
  // here". Not yet printable.
  std::string guard_reason;
  // Why it cannot be applied as things stand, as the rest of a sentence that starts with the path. Empty if it can.
  std::string conflict;
  // Only in an Overview: this added directory also stands for all that is under it.
  std::optional<Contents> folded;

  // The file type (S_IFMT bits) that the path, or a rename's old path, had before and has after; 0 for none.
  uint32_t old_type() const;
  uint32_t new_type() const { return record != nullptr ? attributes.mode & S_IFMT : 0; }
  bool is_directory() const { return S_ISDIR(record != nullptr ? new_type() : old_type()); }
};

using Changes = std::vector<Change>;

// Every change, sorted by path, each file and directory by itself; `ignored`, `guarded` and `conflict` are left unset.
// A staged file that equals the workspace's in content, mode and xattrs is none. Only true moves are renames here.
//  - The kind compares with the base, not with `present`: an added path that has a `present` is either the user's too,
//    or the old path of a rename. A change of the root's mode or xattrs has the path "".
//  - Joining or splitting hard links is a change, even if the bytes stay the same.
//  - A directory that is one in both the workspace and the view stays where it is: it is neither name of a rename.
//  - A file that was moved away and made anew, as editors do for a backup, is `modified` or no change, and the moved
//    one is `added`. So any kind may have a record that borrows from another path.
//  - Each directory that the workspace lacks above a change is `added`, even if it was only on the way.
Changes find_changes(const layer::Snapshot& snapshot);

// With those that are folded.
size_t count_entries(const Changes& changes);

// Sets `ignored`, by the workspace's own ignore rules and index, and `guarded`.
void classify(Changes& changes, const layer::Snapshot& snapshot, const policy::Rules& rules);

}  // namespace stage::stager
