#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cli/verb.h"
#include "stager/changes/merge.h"

namespace stage::cli {

// --on-conflict, which `apply` and `sync` share.
class ConflictFlag {
 public:
  void declare(Arguments& arguments) {
    arguments.choice("--on-conflict", choices_, chosen_, "What becomes of a change that does not merge");
  }
  stager::OnConflict value() const {
    return static_cast<stager::OnConflict>(std::ranges::find(choices_, chosen_) - choices_.begin());
  }

 private:
  // In the order of stager::OnConflict.
  std::vector<std::string> choices_{"stop", "markers", "stage", "workspace"};
  std::string chosen_ = "stop";
};

}  // namespace stage::cli
