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

// True if the path names the index of a repository, a submodule or a linked worktree.
bool is_git_index(store::Volume volume, std::string_view path);
bool looks_like_index(std::string_view bytes);

// Returns a digest of an index's entries, without the times and inode numbers that a refresh rewrites. Bytes that
// cannot be parsed are hashed as they are. A refresh can change the digest of a split index, so compare its rows
// instead.
Digest digest_of_index(std::string_view bytes);
// True if the two indexes differ by no more than a refresh.
bool same_index(std::string_view bytes, std::string_view other_bytes);

// One entry of an index.
struct IndexRow {
  std::string path;  // ends with a slash for a directory outside a sparse index's cone
  uint32_t flags = 0;
  uint32_t mode = 0;
  std::string id;
  // The file's stat data when git last found it unchanged. Comparisons of rows ignore these.
  Time mtime, ctime;
  uint32_t inode = 0, size = 0;  // the low 32 bits

  bool is_submodule() const { return mode == 0160000; }
  bool is_directory() const { return path.ends_with('/'); }
  bool is_unmerged() const { return (flags & 0x3000) != 0; }
  // True if the skip-worktree flag is set, as for a file that a sparse checkout leaves out.
  bool is_left_out() const { return (flags & 0x4000'0000) != 0; }
  auto key() const { return std::tie(path, flags, mode, id); }
  bool operator==(const IndexRow& other) const { return key() == other.key(); }
  auto operator<=>(const IndexRow& other) const { return key() <=> other.key(); }
};

struct Index {
  std::vector<IndexRow> rows;      // sorted
  std::vector<std::string> trees;  // the tree ids in its cache-tree extension, which the next commit reuses
  std::string shared_file;         // for a split index, the name of the file beside it that holds the other rows
};

// Returns the bytes of a file in the same directory as the index.
using SharedIndexReader = std::function<std::optional<std::string>(const std::string& name)>;
// Returns nullopt if the index cannot be parsed, or is split and its shared file is missing.
std::optional<Index> parse_index(std::string_view bytes, const SharedIndexReader& shared);

}  // namespace stage::stager
