#pragma once

#include <functional>
#include <optional>
#include <string>

#include "data/linked_origin.h"

// The small files beside a linked origin, which linked_origin.h lists. Only its implementation uses this header.
namespace stage::layer {

// The name of the directory under origins/ for a workspace inode.
std::string origin_directory_name(const Identity& identity);

void write_origin_info(const std::string& link, const LinkedOrigin::Info& info);
// Reads a link's .info file. Returns nothing if that is missing or damaged.
std::optional<LinkedOrigin::Info> read_origin_info(const std::string& link);

std::string ctime_note_path(const std::string& directory);
// The ctime that a file would have if we had not linked it. `real` is its ctime now, and `directory` holds its links.
Time ctime_without_links(const std::string& directory, Time real);
// Runs `change`, which adds or removes one of our links to `file`, and records the ctime before and after. `path` is
// the file's path in the workspace.
void change_links(const std::string& directory, int file, const std::string& path, const std::function<void()>& change);
// True while the workspace's file has the ctime that the note explains.
bool is_ctime_note_needed(const std::string& directory);

}  // namespace stage::layer
