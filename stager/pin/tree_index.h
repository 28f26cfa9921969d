#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "state/record.h"

// A commit's tree as a list, and the index file that says that a work tree holds it.
namespace stage::stager {

struct TreeItem {
  std::string_view path;
  std::string_view id;
  uint32_t mode = 0;             // as git has it
  std::optional<uint64_t> size;  // of a blob that the repository has
  bool is_left_out = false;      // by a sparse checkout

  bool is_tree() const { return mode == S_IFDIR; }
  bool is_submodule() const { return mode == (S_IFDIR | S_IFLNK); }
};

// Parses the output of `git ls-tree -r -t -l -z`, which must outlive the items. Throws Error for a path that git would
// not check out.
std::vector<TreeItem> parse_tree_listing(std::string_view listing);

// Returns the stat data to put in the index for an item, or null if git is to read the file to find out.
using KnownVersion = std::function<const layer::Version*(const TreeItem& item)>;
// Returns the bytes of an index file. It includes the ids of the trees, which saves `git status` from walking them.
std::string write_index(std::span<const TreeItem> items, std::string_view root_tree, const KnownVersion& version_of);

}  // namespace stage::stager
