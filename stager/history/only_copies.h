#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/stage.h"

// What would be lost with a stage that has no changes.
namespace stage::stager {

struct OnlyCopy {
  enum class Kind {
    displaced,  // the workspace's, until an apply replaced or deleted it
    dropped,    // the stage's, until a discard, a restore or `--on-conflict workspace` dropped it
  };

  Kind kind = Kind::displaced;
  std::string path;     // as users see it: a file, or a git directory
  bool is_git = false;  // commits or other objects of that git directory
  uint64_t undos = 0;   // how many times `undo` must run to bring it back
  std::string file;     // where a displaced regular file can be read, until the stage is removed
};

// What the undo history holds that neither the workspace nor git's objects can give back. If there are more than
// `most`, it gives only one more. Throws Error if an entry cannot be read. Nothing may be changing the stage.
std::vector<OnlyCopy> find_only_copies(const store::Stage& stage, size_t most);

// The directory in which an interrupted apply has set files aside, if there are any. It outlasts every stage.
std::optional<std::string> rescued_directory(const store::Stage& stage);

}  // namespace stage::stager
