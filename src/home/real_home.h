#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "data/content.h"
#include "data/workspace.h"

// Changing the real home directory.
namespace stage::home {

// An O_PATH descriptor of the directory at `path` under `root`, reached through no symlink. With `makes`, the missing
// ones are made, for the user alone. Throws Error.
Fd open_directory(const std::string& root, std::string_view path, bool makes);

// A file that is on its way to a name. It is removed unless it gets there.
class NewFile {
 public:
  // It is durable, and never executable.
  NewFile(Fd directory, std::string name, const layer::Content& content, mode_t mode);
  NewFile(const NewFile&) = delete;
  ~NewFile();

  // False, with nothing changed, unless what has the name is still as `expected`.
  bool replace(const std::optional<layer::Version>& expected);

 private:
  const Fd directory_;
  const std::string name_;
  const std::string draft_;
};

}  // namespace stage::home
