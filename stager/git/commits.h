#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/git/repository.h"

namespace stage::stager {

// Counts the commits of one git directory, the stage's and the workspace's together.
class Commits {
 public:
  Commits(const layer::Snapshot& snapshot, std::string directory) : repository_(snapshot, std::move(directory)) {}

  // How many commits `tip` has that none of `others` has. Nothing if they cannot be read.
  std::optional<size_t> count(const std::string& tip, const std::vector<std::string>& others);

 private:
  Repository repository_;
};

}  // namespace stage::stager
