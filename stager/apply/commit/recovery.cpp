#include "stager/apply/commit/recovery.h"

#include <fmt/core.h>

#include "base/files.h"
#include "stager/apply/commit/intent.h"
#include "stager/history/undo_history.h"

namespace stage::stager {

std::optional<std::string> recover(const store::Stage& stage) {
  if (!exists(intent_directory(stage))) return std::nullopt;
  const Fd lock = try_lock_workspace(stage);
  return lock ? recover_locked(stage) : std::nullopt;
}

std::optional<std::string> recover_locked(const store::Stage& stage) {
  const std::string directory = intent_directory(stage);
  if (!exists(directory)) return std::nullopt;
  if (!exists(join(directory, "plan"))) {
    remove_tree(directory);
    return std::nullopt;
  }
  Plan plan = read_plan(directory);
  const store::Stage owner = stage.sibling(plan.stage);
  const std::string what = fmt::format("an interrupted {} of stage '{}'", name_of(plan.action), plan.stage);
  const std::string verb(name_of(plan.action));
  std::optional<control::Editor> editor;
  if (owner.exists()) editor.emplace(owner);
  if (owner.exists()) plan = load_plan(owner, directory);
  Intent intent(owner, std::move(plan), editor ? &*editor : nullptr);
  if (time_of_commit(directory)) {
    intent.finish();
    return fmt::format("finished {}: the workspace is as after the {}", what, verb);
  }
  const std::string rescued = intent.roll_back();
  return fmt::format("rolled back {}: the workspace is as before the {}{}{}", what, verb, rescued.empty() ? "" : "; ",
                     rescued);
}

}  // namespace stage::stager
