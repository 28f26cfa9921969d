#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stager/changes/changes.h"

namespace stage::stager {

// The PATH arguments of a verb, as paths in the workspace. A directory covers what is under it; no PATH covers all.
class Selection {
 public:
  explicit Selection(const std::vector<std::string>& paths);

  // Both overloads record which PATHs have matched, for require_matches().
  bool covers(std::string_view path);
  // A rename is covered if either of its names is.
  bool covers(const Change& change);
  // Throws Error if some PATH has covered nothing. The workspace's root is exempt, so `stage diff .` in a clean stage
  // is no error.
  void require_matches() const;

 private:
  StringMap<bool> matched_;
};

// The changes that `paths` cover. A PATH that covers none is an Error.
Changes select_changes(Changes changes, const std::vector<std::string>& paths);
}  // namespace stage::stager
