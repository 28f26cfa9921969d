#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "layer/snapshot.h"

namespace stage::stager {

// The commits of one git directory, the stage's and the workspace's together. It reads objects and nothing else, so no
// configuration has a say.
class Commits {
 public:
  Commits(const layer::Snapshot& snapshot, std::string directory);
  ~Commits();

  // How many commits `tip` has that none of `others` has. Nothing if they cannot be read, or are very many.
  std::optional<size_t> count(const std::string& tip, const std::vector<std::string>& others);

 private:
  class Objects;

  const layer::Snapshot& snapshot_;
  std::string directory_;
  std::unique_ptr<Objects> objects_;  // opened on first use
};

}  // namespace stage::stager
