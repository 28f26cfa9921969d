#pragma once

#include <string>
#include <string_view>
#include <utility>

// Classifies the files of a git directory by their names, which are relative to it.
namespace stage::stager {

// True for a workspace path that is a `.git` at any depth, or is in one.
bool is_in_git(std::string_view path);

// Splits a name into its checkout and the rest: "worktrees/NAME/index" gives "worktrees/NAME" and "index". Any name
// outside `worktrees` belongs to the main checkout, "".
std::pair<std::string, std::string> split_checkout(std::string_view name);

// True for the objects of git and git-lfs, and their directories. An object never changes, and any ref may depend on
// it.
bool is_object_file(std::string_view name);
// True for what git derives from the objects to be faster: commit graphs, multi-pack indexes, bitmaps and the list of
// packs.
bool is_object_cache(std::string_view name);
// True for a file in a `reftable` directory: a table, or the list of tables.
bool is_reftable_file(std::string_view name);

// True for HEAD, the index, and the other files that each work tree has for itself. This and the next take the name
// within a checkout, as split_checkout() gives it.
bool belongs_to_checkout(std::string_view name);
// True for a file that exists only while a merge, rebase, cherry-pick, revert or `git am` is under way.
bool is_operation_state(std::string_view name);

}  // namespace stage::stager
