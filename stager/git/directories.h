#pragma once

#include <optional>
#include <string>

#include "layer/snapshot.h"
#include "stager/git/file_kinds.h"
#include "stager/git/index.h"

// Finds git directories in a snapshot, and reads the stage's and the workspace's version of their files.
namespace stage::stager {

// Returns the outermost git directory that `path` is or lies in. That is a `.git`, or "" in the git volume, whose root
// is a git directory.
std::optional<std::string_view> outer_git_directory(store::Volume volume, std::string_view path);
// Returns the innermost git directory that `path` is or lies in, which may be a submodule's.
std::optional<std::string> git_directory_of(const layer::Snapshot& snapshot, std::string_view path);

// Returns the earliest ctime of the staged records under a directory, ignoring those whose ctime equals their origin's.
// A record that was changed twice counts with its later time.
std::optional<Time> oldest_change(const layer::Snapshot& snapshot, std::string_view directory);

// One regular file in a git directory, as the stage and the workspace each have it.
class GitFile {
 public:
  GitFile(const layer::Snapshot& snapshot, std::string path);

  // Returns another file in the same directory.
  GitFile beside(std::string_view name) const { return {snapshot_, join(parent_of(path_), name)}; }

  bool is_staged() const { return record_ != nullptr || base_ != nullptr; }
  const layer::Base* base() const { return base_; }
  // These return the file's bytes, or nullopt if it does not exist. in_stage() also returns nullopt if the stage has no
  // version of its own.
  std::optional<std::string> in_stage() const;
  std::optional<std::string> in_workspace() const;
  std::optional<std::string> in_view() const { return is_staged() ? in_stage() : in_workspace(); }
  // Returns the mtime of the workspace's file.
  std::optional<Time> mtime() const;
  // Returns the bytes that the file had when the stage first changed it; nullopt if it did not exist, or they are not
  // known.
  std::optional<std::string> in_base() const;

 private:
  const layer::Snapshot& snapshot_;
  std::string path_;
  const layer::Record* record_;
  const layer::Base* base_;
};

// Parses `bytes`, which may be any version of the index `file`. A shared index is looked for beside `file`. Nullopt
// bytes give an empty index.
std::optional<Index> parse_index(const GitFile& file, const std::optional<std::string>& bytes);

// Which sides have changed an index by more than a refresh. Both are false if the two sides have the same entries.
struct IndexChange {
  bool in_stage = false;
  bool in_workspace = false;
};
IndexChange compare_index(const GitFile& index);

}  // namespace stage::stager
