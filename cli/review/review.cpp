#include "cli/review/review.h"

#include "cli/output.h"

namespace stage::cli {

void warn_of_damage(Context& context, const layer::Snapshot& snapshot) {
  if (snapshot.has_lost_changes()) {
    say("warning: the stage's last changes did not reach the disk, as after a power cut; it is as it was before them");
  }
  if (!snapshot.damage()) return;
  say("warning: " + *snapshot.damage(),
      "what follows is all that is readable; copy it to a sound stage: " + context.command("fork NAME"));
}

}  // namespace stage::cli
