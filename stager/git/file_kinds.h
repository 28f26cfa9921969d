#pragma once

#include <string>
#include <string_view>
#include <utility>

// What the files in a git directory are for, by their names relative to it.
namespace stage::stager {

// True for a workspace path that is a `.git` at any depth, or is in one.
bool is_in_git(std::string_view path);

// "worktrees/NAME/index" is the "index" of the checkout "worktrees/NAME". Any other name is of the main checkout, "".
std::pair<std::string, std::string> split_checkout(std::string_view name);

// Git's objects and those of git-lfs, with their directories. They never change, and anything may lean on them.
bool is_object_file(std::string_view name);
// What git derives from the objects to be faster: commit graphs, multi-pack indexes, bitmaps and the list of packs.
bool is_object_cache(std::string_view name);
// A list of tables, or a table.
bool is_reftable_file(std::string_view name);

// These two take the name within a checkout.
// HEAD, the index, and what else a work tree has for itself.
bool belongs_to_checkout(std::string_view name);
// What only exists while a merge, rebase, cherry-pick, revert or `git am` is under way.
bool is_operation_state(std::string_view name);

}  // namespace stage::stager
