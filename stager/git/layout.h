#pragma once

#include <optional>
#include <set>
#include <string>

#include "stager/git/repository.h"

// Writes the parts of a git directory that git needs for reading into a scratch directory. For Repository.
namespace stage::stager {

// The files of a snapshot as one side has them.
class SideFiles {
 public:
  SideFiles(const layer::Snapshot& snapshot, GitSide side) : snapshot_(snapshot), side_(side) {}

  bool has(const std::string& path) const;
  // Nothing if no regular file is there, or its bytes are lost.
  std::optional<layer::Content> content(const std::string& path) const;
  std::string text(const std::string& path) const;
  // The names in a directory.
  std::set<std::string> list(const std::string& path) const;

  bool is_directory(const std::string& path) const;
  // Nothing if no symlink is there, or its target is lost.
  std::optional<std::string> link_target(const std::string& path) const;
  // True if the side has the workspace's own entry at `path`, with all that is under it.
  bool is_unstaged(const std::string& path) const;

 private:
  uint32_t type_at(const std::string& path) const;
  bool sees_workspace(const std::string& path) const;

  const layer::Snapshot& snapshot_;
  GitSide side_;
};

enum class Sharing { symlinks, copies };

// Refs, reflogs, HEADs and indexes, into the new directory `to`. Returns the files that had to be left out because
// their bytes are lost, relative to `directory`. Only a base may lack any.
std::set<std::string> lay_out_side(const layer::Snapshot& snapshot, const std::string& directory, GitSide side,
                                   const std::string& to, Sharing sharing);

// The staged objects, into the new directory `to`, with the workspace's objects and the kept ones as alternates.
void lay_out_objects(const layer::Snapshot& snapshot, const std::string& directory, const std::string& to);

// Makes a file that does not exist yet.
void write_new_file(const std::string& path, std::string_view bytes);

}  // namespace stage::stager
