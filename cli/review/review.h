#pragma once

#include "cli/context.h"
#include "layer/snapshot.h"

// What the reviewing verbs share.
namespace stage::cli {

// Says so if part of the journal could not be read. The verb goes on with the rest.
void warn_of_damage(Context& context, const layer::Snapshot& snapshot);

}  // namespace stage::cli
