#pragma once

#include <optional>
#include <string>

#include "stager/git/view/files.h"

namespace stage::stager {

// A file of a held checkout that the stage has changed, and of which the user's index has another version by now.
struct ContestedFile {
  std::string path;  // in the workspace
  std::optional<layer::Record> record;
  bool is_claimed = false;
  std::optional<layer::Version> present;

  // True if neither side has touched it since. Only for the files of the workspace volume.
  bool is_as_found(const MountedGitFiles& files) const;
};

// The first that there is. It reads the stage's journals, since the work tree may lie in another volume.
std::optional<ContestedFile> find_contested_file(const MountedGitFiles& files, const CheckoutPaths& checkout);

}  // namespace stage::stager
