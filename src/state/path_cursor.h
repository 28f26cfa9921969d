#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "state/state.h"

namespace stage::layer {

// Looks up many paths in a State that does not change meanwhile. A lookup starts from the directories that its path
// shares with the previous one, so for sorted paths the cost does not grow with depth.
class PathCursor {
 public:
  explicit PathCursor(const State& state) : state_(state) {}

  // As State::find().
  const Record* find(std::string_view path);
  // True if the view shows whatever the workspace has at that path.
  bool shows_workspace(std::string_view path);

 private:
  struct Level {
    size_t end;  // where this level's name ends in path_
    const Record* record;
  };

  void go_towards(std::string_view path);
  bool has_claim_below(std::string_view path) const;

  const State& state_;
  std::string path_;  // the longest prefix of the last path that has a record
  std::vector<Level> levels_;
};

// The directories for which has_moved() is true, sorted by the paths of their origins.
std::vector<const Record*> moved_directories(const State& state);

}  // namespace stage::layer
