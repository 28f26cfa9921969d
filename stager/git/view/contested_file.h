#pragma once

#include <optional>
#include <string>

#include "stager/git/view/files.h"

namespace stage::stager {

// A work-tree file that the stage has changed, and for which the user's index and the held index now differ. While
// there is one, the checkout must stay held: see HeldCheckouts::stays_for_contested_file().
struct ContestedFile {
  std::string path;  // relative to the workspace
  std::optional<layer::Record> record;
  bool is_claimed = false;
  std::optional<layer::Version> present;

  // True if neither side has touched the file since it was found. It works only in the workspace volume.
  bool is_as_found(const MountedGitFiles& files) const;
};

// Returns the first such file of a checkout. It reads the stage's journals, since the work tree may lie in another
// volume than the git directory.
std::optional<ContestedFile> find_contested_file(const MountedGitFiles& files, const CheckoutPaths& checkout);

}  // namespace stage::stager
