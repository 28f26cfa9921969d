#pragma once

#include <set>
#include <string>

#include "stager/git/side_files.h"

// Writes the parts of a git directory that git needs for reading into a scratch directory. For Repository.
namespace stage::stager {

enum class Sharing { symlinks, copies };

// Refs, reflogs, HEADs and indexes, into the new directory `to`. Returns the files that had to be left out because
// their bytes are lost, relative to `directory`. Only a base may lack any.
std::set<std::string> lay_out_side(const layer::Snapshot& snapshot, const std::string& directory, GitSide side,
                                   const std::string& to, Sharing sharing);

// The staged objects, into the new directory `to`, with the workspace's objects and the kept ones as alternates.
void lay_out_objects(const layer::Snapshot& snapshot, const std::string& directory, const std::string& to);

// As a line of objects/info/alternates, in which a path with a newline needs quotes.
std::string alternate_line(std::string_view path);

// Makes a file that does not exist yet.
void write_new_file(const std::string& path, std::string_view bytes);

}  // namespace stage::stager
