#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/apply/plan/decisions.h"

// In a held checkout the user's later commits look like uncommitted edits, so the agent's `git stash -u` or `git reset
// --hard` takes them out of the files. By its base that is a change like any other, and would be applied as one.
namespace stage::stager {

struct Revert {
  std::string reason;  // worded as a conflict
  // The file's text from before the user's commits, to merge from. Not set if the change only takes them back.
  std::optional<std::string> old_text;
};
using Reverts = PerTarget<std::optional<Revert>>;

// The targets of the workspace volume that would lose what the user has committed since a checkout in one of `volumes`
// was held. Runs git only if the user has moved such a checkout, and finds nothing where git fails.
Reverts find_reverts(const Targets& work_tree, const std::vector<const layer::Snapshot*>& volumes);

}  // namespace stage::stager
