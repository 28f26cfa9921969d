#pragma once

#include <optional>
#include <string>

#include "base/temporary_directory.h"

namespace stage::store {

// Lets verbs read the stages of a workspace that has been deleted. While this object lives, Stage::root() gives an
// empty directory for that workspace, so no journal of those stages may be written. Create it before any thread starts.
class StandIn {
 public:
  explicit StandIn(std::string workspace);
  StandIn(const StandIn&) = delete;
  ~StandIn();

  // The empty directory that stands in for the workspace, if there is one.
  static std::optional<std::string> of(const std::string& workspace);

 private:
  std::string workspace_;
  TemporaryDirectory directory_;
};

}  // namespace stage::store
