#pragma once

#include <optional>
#include <string>

#include "layer/snapshot.h"
#include "stager/git/file_kinds.h"
#include "stager/git/index.h"

// Where git directories are, and what their files hold on each side.
namespace stage::stager {

// The outermost git directory that `path` is, or is in: a `.git`, or "" for all of the git volume.
std::optional<std::string_view> outer_git_directory(store::Volume volume, std::string_view path);
// The innermost, which may be a submodule's.
std::optional<std::string> git_directory_of(const layer::Snapshot& snapshot, std::string_view path);

// When the stage last changed what it changed first under a directory.
std::optional<Time> oldest_change(const layer::Snapshot& snapshot, std::string_view directory);

// One regular file of git's, as the stage and the workspace each have it.
class GitFile {
 public:
  GitFile(const layer::Snapshot& snapshot, std::string path);

  // Another file in the same directory.
  GitFile beside(std::string_view name) const { return {snapshot_, join(parent_of(path_), name)}; }

  bool is_staged() const { return record_ != nullptr || base_ != nullptr; }
  const layer::Base* base() const { return base_; }
  // Each is nothing for no such file. The stage's is nothing if it has not staged one.
  std::optional<std::string> in_stage() const;
  std::optional<std::string> in_workspace() const;
  std::optional<std::string> in_view() const { return is_staged() ? in_stage() : in_workspace(); }
  // Of the workspace's.
  std::optional<Time> mtime() const;
  // What it held when the stage took it over; nothing if there was none, or that is not known.
  std::optional<std::string> in_base() const;

 private:
  const layer::Snapshot& snapshot_;
  std::string path_;
  const layer::Record* record_;
  const layer::Base* base_;
};

// The bytes of any version of `file`, which is an index. No bytes give an index without rows.
std::optional<Index> parse_index(const GitFile& file, const std::optional<std::string>& bytes);

// For an index: whether each side has done more than refresh it, and they now differ.
struct IndexChange {
  bool in_stage = false;
  bool in_workspace = false;
};
IndexChange compare_index(const GitFile& index);

}  // namespace stage::stager
