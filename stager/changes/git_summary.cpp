#include "stager/changes/git_summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "stager/git/conventions.h"
#include "stager/git/head_history.h"
#include "stager/git/index.h"
#include "state/path_cursor.h"

namespace stage::stager {
namespace {

// When the oldest of the changes was made, going by the ctimes of their records. A record that still has its origin's
// ctime is skipped, since that time is the workspace's and not the stage's.
std::optional<Time> time_of_oldest(const Changes& changes, const layer::Snapshot& snapshot) {
  std::optional<Time> oldest;
  layer::PathCursor paths(snapshot.state());
  for (const Change& change : changes) {
    const layer::Record* parent = paths.find(parent_of(change.path));
    // A deleted file has no record, and a file in a moved directory keeps its ctime. In both cases the parent
    // directory's ctime tells when it happened.
    const bool moved_along = change.kind == Kind::renamed && change.record->borrows() && parent != nullptr &&
                             parent->origin && parent->origin->path != parent_of(change.path);
    const layer::Record* record = change.record == nullptr || moved_along ? parent : change.record;
    if (record == nullptr) continue;
    const Time changed = record->attributes.ctime;
    if (record->origin && record->origin->version.attributes.ctime == changed) continue;
    oldest = std::min(oldest.value_or(changed), changed);
  }
  return oldest || changes.empty() ? oldest : oldest_change(snapshot, "");
}

}  // namespace

Changes find_real_changes(const layer::Snapshot& snapshot) {
  Changes changes = find_changes(snapshot);
  std::erase_if(changes, [&](const Change& change) {
    return change.kind == Kind::modified && is_git_index(snapshot.volume(), change.path) &&
           !compare_index({snapshot, change.path}).in_stage;
  });
  return changes;
}

std::optional<std::string> moved_head_warning(const layer::Snapshot& snapshot, const Changes& changes,
                                              std::optional<Time> last_apply) {
  const auto oldest = time_of_oldest(changes, snapshot);
  if (!oldest) return std::nullopt;
  try {
    // A move of HEAD by the stage's own apply is no reason to warn, so only later moves count.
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
