#pragma once

#include <set>
#include <string>

#include "stager/git/side_files.h"

// Writes the parts of a git directory that git needs for reading into a scratch directory. Repository is built on this.
namespace stage::stager {

enum class Sharing { symlinks, copies };

// Writes one side's refs, reflogs, HEADs and indexes into the new directory `to`. Returns the files, relative to
// `directory`, that were left out because their bytes are lost. That happens only for GitSide::base.
std::set<std::string> lay_out_side(const layer::Snapshot& snapshot, const std::string& directory, GitSide side,
                                   const std::string& to, Sharing sharing);

// Writes the staged objects into the new directory `to`, with the workspace's objects and the kept ones as alternates.
void lay_out_objects(const layer::Snapshot& snapshot, const std::string& directory, const std::string& to);

// Formats a path as a line of objects/info/alternates. It is quoted, since a path may hold a newline.
std::string alternate_line(std::string_view path);

// Makes a file that does not exist yet.
void write_new_file(const std::string& path, std::string_view bytes);

}  // namespace stage::stager
