#pragma once

#include <functional>
#include <optional>
#include <string>

#include "layer/snapshot.h"
#include "stager/sync/git_move.h"

// What one path holds on one side of a merge. Its bytes are read only if an id does not tell.
namespace stage::stager {

struct FileVersion {
  uint32_t mode = 0;  // 0 if nothing is there
  std::string object;
  std::optional<layer::PinnedEntry> entry;  // set if the version comes from a base
  // A file's bytes, or a symlink's target. Nothing if they are not known.
  std::function<std::optional<layer::Content>()> content;

  uint32_t type() const { return mode & S_IFMT; }
  bool is_directory() const { return S_ISDIR(mode); }
};

// The first argument of each function must outlive the result.
FileVersion version_in(const layer::Workspace& base, const std::string& path);
FileVersion version_in(const layer::Snapshot& view, const std::string& path);
// `like` is returned if it holds the same blob, since its bytes have been through git's filters already.
FileVersion version_in(const GitMove& git, const std::string& path, const CommittedFile& file, FileVersion like);

// Compares the types and the contents, but not the permissions.
bool has_same_content(const FileVersion& one, const FileVersion& other);

}  // namespace stage::stager
