#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "data/content.h"
#include "data/workspace.h"

// Writes to the real home directory safely.
namespace stage::home {

// Returns an O_PATH descriptor of the directory at `path` under `root`, following no symlink. If `makes` is true,
// missing directories are made with mode 0700. Throws Error.
Fd open_directory(const std::string& root, std::string_view path, bool makes);

// A temporary file that is to replace `name` atomically. It is removed if replace() does not succeed.
class NewFile {
 public:
  // Writes and syncs the temporary file. It never gets an execute bit.
  NewFile(Fd directory, std::string name, const layer::Content& content, mode_t mode);
  NewFile(const NewFile&) = delete;
  ~NewFile();

  // Renames the file into place. Returns false, with nothing changed, unless the file of that name is still `expected`.
  bool replace(const std::optional<layer::Version>& expected);

 private:
  const Fd directory_;
  const std::string name_;
  const std::string draft_;
};

}  // namespace stage::home
