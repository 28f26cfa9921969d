#pragma once

#include <functional>
#include <optional>
#include <string>

#include "data/linked_origin.h"

// The small files beside a linked origin. For linked_origin.h's own files.
namespace stage::layer {

// The name of the directory under origins/ for a workspace inode.
std::string origin_directory_name(const Identity& identity);

void write_origin_info(const std::string& link, const LinkedOrigin::Info& info);
// Nothing if it is missing or damaged.
std::optional<LinkedOrigin::Info> read_origin_info(const std::string& link);

std::string ctime_note_path(const std::string& directory);
// What the ctime would be without the links in an inode's directory, if it is `real` now.
Time ctime_without_links(const std::string& directory, Time real);
// Runs `change`, which adds or removes one of our links to `file`, and notes what that did to its ctime. `path` is the
// file's in the workspace.
void change_links(const std::string& directory, int file, const std::string& path, const std::function<void()>& change);
// True while the workspace's file has the ctime that the note explains.
bool is_ctime_note_needed(const std::string& directory);

}  // namespace stage::layer
