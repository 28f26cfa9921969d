#include "stager/changes/git_summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "stager/git/head_history.h"
#include "stager/git/index.h"

namespace stage::stager {

Changes find_real_changes(const layer::Snapshot& snapshot) {
  Changes changes = find_changes(snapshot);
  std::erase_if(changes, [&](const Change& change) {
    return change.kind == Kind::modified && is_git_index(snapshot.volume(), change.path) &&
           !compare_index({snapshot, change.path}).in_stage;
  });
  return changes;
}

std::optional<std::string> moved_head_warning(const layer::Snapshot& snapshot, std::optional<Time> last_apply) {
  constexpr size_t kShortId = 7;
  const auto oldest = oldest_change(snapshot, "");
  if (!oldest) return std::nullopt;
  try {
    // An apply moves HEAD too, but never behind the stage's back.
    const auto head = head_if_moved_since(snapshot.stage(), std::max(*oldest, last_apply.value_or(Time{})));
    if (!head) return std::nullopt;
    const std::string between = head->branch.empty() || head->commit.empty() ? "" : " at ";
    return fmt::format("the workspace's HEAD has moved since these changes were made (now {})",
                       printable(head->branch + between + head->commit.substr(0, kShortId)));
  } catch (const Error& error) {
    return fmt::format("cannot tell whether the workspace's HEAD has moved: {}", error.what());
  }
}

}  // namespace stage::stager
