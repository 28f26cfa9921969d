#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/temporary_directory.h"
#include "stager/diff/deltas.h"
#include "stager/review/fixes.h"

namespace stage::stager {

// The two sides of the changed files, as two temporary directories for a difftool. A symlink is a file that holds its
// target, as in git's own difftool, so no tool follows one that an agent made.
class ToolTrees {
 public:
  // The deltas come from prepare_patch(), and must outlive this object. The names are those of the two directories.
  ToolTrees(const Deltas& deltas, std::string_view left_name, std::string_view right_name);

  const std::string& left() const { return left_; }
  const std::string& right() const { return right_; }
  // How many files were left out because their bytes are gone or may not be read.
  size_t unreadable() const { return unreadable_; }

  // The files on the right that the user has changed or made, without an editor's backup and swap files.
  std::vector<Fix> read_fixes() const;
  // The paths on the right that the user has deleted.
  std::vector<std::string> missing() const;
  // Leaves the directories in place, for edits that could not be taken.
  void keep() { directory_.keep(); }

 private:
  struct Written {
    const Side* side;
    Digest digest;
  };

  void write(const Side& side, bool is_right);
  void read_fixes_in(const std::string& directory, std::vector<Fix>& fixes) const;

  TemporaryDirectory directory_;
  std::string left_;
  std::string right_;
  std::map<std::string, Written> written_;  // the files of the right side, as they were given to the tool
  size_t unreadable_ = 0;
};

// Runs `git difftool` with the workspace's configuration: on each pair of files, or once on both directories. Throws
// Error if git cannot start the tool.
void run_difftool(const std::string& workspace, const ToolTrees& trees, const std::optional<std::string>& tool,
                  bool on_directories);

}  // namespace stage::stager
