#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/clock.h"
#include "base/hash.h"
#include "store/stage.h"

namespace stage::stager {

// By its name: the index of a repository, a submodule or a linked worktree.
bool is_git_index(store::Volume volume, std::string_view path);
bool looks_like_index(std::string_view bytes);

// Of what an index file says, without the times and inode numbers that a refresh rewrites. Bytes that cannot be parsed
// count as they are. A refresh can change the digest of a split index; compare its rows instead.
Digest digest_of_index(std::string_view bytes);
// True if they differ by no more than a refresh.
bool same_index(std::string_view bytes, std::string_view other_bytes);

// One entry of an index.
struct IndexRow {
  std::string path;  // ends with a slash for a directory outside a sparse index's cone
  uint32_t flags = 0;
  uint32_t mode = 0;
  std::string id;
  // Of the file, when git last found it to match. They do not count in comparisons.
  Time mtime, ctime;
  uint32_t inode = 0, size = 0;  // the low 32 bits

  bool is_submodule() const { return mode == 0160000; }
  bool is_directory() const { return path.ends_with('/'); }
  bool is_unmerged() const { return (flags & 0x3000) != 0; }
  // True for what a sparse checkout leaves out of the work tree.
  bool is_left_out() const { return (flags & 0x4000'0000) != 0; }
  auto key() const { return std::tie(path, flags, mode, id); }
  bool operator==(const IndexRow& other) const { return key() == other.key(); }
  auto operator<=>(const IndexRow& other) const { return key() <=> other.key(); }
};

struct Index {
  std::vector<IndexRow> rows;      // sorted
  std::vector<std::string> trees;  // the ids of those that it remembers for the next commit
  std::string shared_file;         // for a split index, the name of the file beside it that holds the other rows
};

// Gives a file that lies beside the index.
using SharedIndexReader = std::function<std::optional<std::string>(const std::string& name)>;
// Nothing if it cannot be parsed, or its shared part is missing.
std::optional<Index> parse_index(std::string_view bytes, const SharedIndexReader& shared);

}  // namespace stage::stager
