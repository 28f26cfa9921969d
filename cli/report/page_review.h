#pragma once

#include "cli/context.h"
#include "observe/report.h"

namespace stage::cli {

// The changes, commits and checkpoints for the HTML report, within the report's filter. It holds no content of a file
// that was under a `warn`, `ask` or `deny` rule in any mount of the stage, or is so today.
observe::Review review_for_page(Context& context, store::Catalogue& catalogue, const observe::Filter& filter);

}  // namespace stage::cli
