#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "layer/snapshot.h"
#include "state/path_cursor.h"

namespace stage::stager {

// The symlinks and directories that the kernel passes when it resolves a path. Each path is absolute, and only its last
// component may be a symlink.
struct Route {
  std::vector<std::string> symlinks;
  std::vector<std::string> directories;  // also those that do not exist yet
  std::string end;
  uint32_t type = 0;  // the S_IFMT bits of what is at the end; 0 for nothing
};

// The host's files by absolute path, as they are or as they would be once a volume of a stage is applied. What cannot
// be read counts as missing, as it does for the tools that would run it.
class HostFiles {
 public:
  struct Entry {
    std::string name;
    uint32_t type = 0;  // the S_IFMT bits
  };

  // The snapshot must outlive this object.
  HostFiles(const layer::Snapshot& snapshot, bool with_stage) : snapshot_(snapshot), with_stage_(with_stage) {}

  Route route(const std::string& path) const;
  // Reads a regular file, following symlinks. Of a very large file it returns only the start.
  std::string read(const std::string& path) const;
  // The entries are sorted by name. The path `directory` must contain no symlink.
  std::vector<Entry> list(const std::string& directory) const;

 private:
  // Says who provides a path: the stage's record, or the host. With neither set, the stage has removed the path.
  struct Source {
    const layer::Record* record = nullptr;
    bool is_host = false;
  };

  Source source_of(const std::string& path) const;
  uint32_t type_at(const std::string& path) const;
  std::string target_of(const std::string& link) const;

  const layer::Snapshot& snapshot_;
  mutable layer::PathCursor paths_{snapshot_.state()};
  bool with_stage_;
};

}  // namespace stage::stager
