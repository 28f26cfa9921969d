#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "state/lower.h"
#include "state/state.h"

namespace stage::layer {

// Expands the moved directories (see expansion.h), and removes from them the files that the user has since deleted from
// their origins. The work is cut into parts of a few milliseconds, so that the view can serve requests, and change the
// state, between them.
class ExpansionInParts {
 public:
  explicit ExpansionInParts(const Lower& lower) : lower_(lower) {}

  // The steps of the next part, which may be empty. Commit them before the next call. Returns nothing once every moved
  // directory is expanded.
  std::optional<Transaction> next(const State& state);

 private:
  using Moved = std::pair<NodeId, std::string>;  // a moved directory, and the path of its origin

  // A directory, and those of its names that are still to be examined.
  struct Work {
    Moved directory;
    Version origin;
    bool is_settled = false;  // any change to the origin after it was listed shows in its ctime
    std::vector<std::string> names;
  };

  void find_moved(const State& state);
  Transaction drop_vanished(const State& state);
  Transaction expand(const State& state);
  bool begin(const State& state, std::deque<Moved>& queue);
  void expand_names(const State& state, size_t count, Transaction& steps);

  const Lower& lower_;
  std::set<Moved> seen_;
  std::deque<Moved> to_prune_;
  std::deque<Moved> to_expand_;
  std::optional<Work> work_;
  bool is_pruning_ = false;
};

}  // namespace stage::layer
