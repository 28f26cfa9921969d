#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "layer/snapshot.h"
#include "state/path_cursor.h"

namespace stage::stager {

// What the kernel passes when it opens a path. All are absolute, with no symlink but perhaps their last name.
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

  // It borrows the snapshot.
  HostFiles(const layer::Snapshot& snapshot, bool with_stage) : snapshot_(snapshot), with_stage_(with_stage) {}

  Route route(const std::string& path) const;
  // Of a regular file, through symlinks. Only the start of a very large one.
  std::string read(const std::string& path) const;
  // Sorted by name. `directory` has no symlink in it.
  std::vector<Entry> list(const std::string& directory) const;

 private:
  // What the stage has at a path; with neither member set, it has removed it.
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
