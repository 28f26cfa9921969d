#pragma once

#include "cli/context.h"
#include "stager/changes.h"

// What the reviewing verbs share.
namespace stage::cli {

// Says so if part of the journal could not be read. The verb goes on with the rest.
void warn_of_damage(Context& context, const layer::Snapshot& snapshot);
// Less the git indexes that were only refreshed.
stager::Changes changes_to_review(const layer::Snapshot& snapshot);

}  // namespace stage::cli
