#include "cli/review/review.h"

#include "cli/output.h"
#include "stager/apply/git_summary.h"

namespace stage::cli {

void warn_of_damage(Context& context, const layer::Snapshot& snapshot) {
  if (!snapshot.damage()) return;
  say("warning: " + *snapshot.damage(),
      "what follows is all that is readable; copy it to a sound stage: " + context.command("fork NAME"));
}

stager::Changes changes_to_review(const layer::Snapshot& snapshot) {
  stager::Changes changes = stager::find_changes(snapshot);
  stager::drop_refreshed_indexes(changes, snapshot);
  return changes;
}

}  // namespace stage::cli
