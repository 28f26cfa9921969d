#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Operations on whole files and directories, by path. They are for the state directory and other files outside the
// workspace; the workspace is read through layer::Workspace.
namespace stage {

struct DirectoryEntry {
  std::string name;
  uint64_t inode = 0;
  unsigned char type = 0;  // DT_*
};

// Without "." and "..", in no particular order. `directory` may be an O_PATH descriptor.
std::vector<DirectoryEntry> list_directory(int directory);
// Empty if the directory does not exist.
std::vector<DirectoryEntry> list_directory(const std::string& path);

bool exists(const std::string& path);
std::optional<std::string> read_file_if_present(const std::string& path);
// Empty if the path is not a regular file that we may read. It never blocks, as opening a fifo would.
std::string read_file_or_empty(const std::string& path);
// The first throws Error if the path is not a symlink that can be read. The second gives "" then.
std::string symlink_target(const std::string& path);
std::string symlink_target_or_empty(const std::string& path);
// Replaces a file atomically: other processes see all of the old bytes or all of the new. With `durable`, the new file
// is also on disk when this returns.
void replace_file(const std::string& path, std::string_view bytes, bool durable = true);
void sync_directory(const std::string& path);
// Like `mkdir -p`. New directories get mode 0700.
void make_directories(const std::string& path);
// Removes a file or a tree, read-only directories included. Follows no symlink and enters no mount.
void remove_tree(const std::string& path);
// The bytes that a file or a tree takes on disk. It too follows no symlink and enters no mount.
uint64_t disk_usage(const std::string& path);
// The absolute path without symlinks. Nothing if it cannot be resolved, and then errno has the reason.
std::optional<std::string> real_path(const std::string& path);
// Resolves the leading part of the path that exists, and appends the rest.
std::string resolve_what_exists(const std::string& path);

}  // namespace stage
