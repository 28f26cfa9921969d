#pragma once

#include <optional>
#include <string>

#include "base/temporary_directory.h"

namespace stage::store {

// For reading the stages of a workspace that is gone. While this lives, Stage::root() gives an empty directory for that
// workspace; so no journal of theirs may be written meanwhile. Make it before any thread starts.
class StandIn {
 public:
  explicit StandIn(std::string workspace);
  StandIn(const StandIn&) = delete;
  ~StandIn();

  // The empty directory, if the workspace has one.
  static std::optional<std::string> of(const std::string& workspace);

 private:
  std::string workspace_;
  TemporaryDirectory directory_;
};

}  // namespace stage::store
