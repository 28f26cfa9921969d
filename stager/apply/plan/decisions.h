#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "stager/apply/commit/prepare.h"
#include "stager/apply/plan/targets.h"

// What planning decides about the targets. A Target never changes; each step takes the results of the earlier ones,
// and returns its own:
//
//   select_for_apply()  choose.h     which targets the arguments and the guard rules let through
//   find_reverts()      reverts.h    which targets would take back commits of the user's
//   resolve_files()     resolve.h    what each selected path is to hold, or why it conflicts
//   ask_for_apply()     choose.h     with -p: the decisions again, less what the user has declined
//   resolve_git()       git_apply.h  the decisions again, with the files in git directories
//
// A discard resolves nothing, so it has only the first step and the fourth.
namespace stage::stager {

using TargetSet = std::unordered_set<const Target*>;

// A value for each target, which is the default value until it is set.
template <typename Value>
class PerTarget {
 public:
  Value& operator[](const Target* target) { return values_[target]; }
  const Value& of(const Target* target) const {
    static const Value kDefault{};
    const auto found = values_.find(target);
    return found != values_.end() ? found->second : kDefault;
  }

 private:
  std::unordered_map<const Target*, Value> values_;
};

// What an apply does at one target.
struct Resolution {
  std::optional<Draft> draft;  // not set if the workspace stays as it is here
  std::string conflict;        // the rest of a sentence that starts with the path; empty if there is no conflict
  bool merged = false;         // the workspace gets other bytes than the view shows
  bool has_markers = false;    // those bytes contain conflict markers
};
using Resolutions = PerTarget<Resolution>;

// A file of which the user has chosen only some hunks.
struct HunkSplit {
  std::optional<std::string> taken;  // the text that the workspace has afterwards
  std::optional<std::string> rest;   // the text that the view is to show, if that changes
};

struct Decisions {
  TargetSet selected;
  Resolutions resolutions;
  PerTarget<HunkSplit> splits;
};

// Takes the `start` targets out of `selected`, with all selected targets that `edges` leads to from there.
inline void unselect_reachable(std::vector<const Target*> start, TargetEdges edges, TargetSet& selected) {
  visit_reachable(std::move(start), edges, [&](const Target& target) { return selected.erase(&target) != 0; });
}

// For the no-op entries that belong to a repository or a database: whether each leaves the stage. Any other no-op entry
// leaves if a PATH argument covers it.
using NoOpVerdicts = std::unordered_map<const Targets::NoOp*, bool>;

}  // namespace stage::stager
