#pragma once

#include <functional>
#include <optional>
#include <string>

#include "layer/snapshot.h"

// Where git directories are, and what their files hold on each side.
namespace stage::stager {

// The outermost git directory that `path` is, or is in: a `.git`, or "" for all of the git volume.
std::optional<std::string_view> outer_git_directory(store::Volume volume, std::string_view path);
// The innermost, which may be a submodule's.
std::optional<std::string> git_directory_of(const layer::Snapshot& snapshot, std::string_view path);

// When the stage last changed what it changed first under a directory.
std::optional<Time> oldest_change(const layer::Snapshot& snapshot, std::string_view directory);

// True if a file that can keep an object alive was written after `time`, other than those that `is_exempt`.
bool git_was_used_since(const layer::Workspace& workspace, const std::string& directory, Time time,
                        const std::function<bool(const std::string& path)>& is_exempt = {});

// One regular file of git's, as the stage and the workspace each have it.
class GitFile {
 public:
  GitFile(const layer::Snapshot& snapshot, std::string path);

  bool is_staged() const { return record_ != nullptr || base_ != nullptr; }
  const layer::Base* base() const { return base_; }
  // Each is nothing for no such file. The stage's is nothing if it has not staged one.
  std::optional<std::string> in_stage() const;
  std::optional<std::string> in_workspace() const;
  std::optional<std::string> in_view() const { return is_staged() ? in_stage() : in_workspace(); }
  // What it held when the stage took it over; nothing if there was none, or that is not known.
  std::optional<std::string> in_base() const;

 private:
  const layer::Snapshot& snapshot_;
  std::string path_;
  const layer::Record* record_;
  const layer::Base* base_;
};

// For an index: whether each side has done more than refresh it, and they now differ.
struct IndexChange {
  bool in_stage = false;
  bool in_workspace = false;
};
IndexChange compare_index(const GitFile& index);

// True for a `.git` at any depth, and for what is in it.
bool is_in_git(std::string_view path);

}  // namespace stage::stager
