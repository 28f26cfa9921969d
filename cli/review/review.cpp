#include "cli/review/review.h"

#include "cli/output.h"

namespace stage::cli {

void warn_of_damage(Context& context, const layer::Snapshot& snapshot) {
  if (!snapshot.damage()) return;
  say("warning: " + *snapshot.damage(),
      "what follows is all that is readable; copy it to a sound stage: " + context.command("fork NAME"));
}

}  // namespace stage::cli
