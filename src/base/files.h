#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Whole files and directories of our own, by path. The workspace is reached through layer::Workspace instead.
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
// Other processes see the old file or the new one. With `durable`, so does the next boot.
void replace_file(const std::string& path, std::string_view bytes, bool durable = true);
void sync_directory(const std::string& path);
// Makes the missing ones, mode 0700.
void make_directories(const std::string& path);
// Removes a file or a tree, read-only directories included. Follows no symlink and enters no mount.
void remove_tree(const std::string& path);
// Bytes on disk, on the same terms.
uint64_t disk_usage(const std::string& path);
// Absolute, without symlinks; nothing if it cannot be resolved, with the reason in errno.
std::optional<std::string> real_path(const std::string& path);
// The same for as much of the path as exists.
std::string resolve_what_exists(const std::string& path);

}  // namespace stage
