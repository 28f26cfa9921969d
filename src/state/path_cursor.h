#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "state/state.h"

namespace stage::layer {

// Looks up paths in a State that does not change meanwhile. Each takes time only for the names in which it differs from
// the one before, so sorted paths cost the same at any depth.
class PathCursor {
 public:
  explicit PathCursor(const State& state) : state_(state) {}

  // As State::find().
  const Record* find(std::string_view path);
  // True if the view shows whatever the workspace has at that path.
  bool shows_workspace(std::string_view path);

 private:
  struct Level {
    size_t end;  // of its name in path_
    const Record* record;
  };

  void go_towards(std::string_view path);
  bool has_claim_below(std::string_view path) const;

  const State& state_;
  std::string path_;  // as far as the last one is staged
  std::vector<Level> levels_;
};

// Those for which has_moved(), sorted by their origins.
std::vector<const Record*> moved_directories(const State& state);

}  // namespace stage::layer
