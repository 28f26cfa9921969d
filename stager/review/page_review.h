#pragma once

#include "observe/report.h"
#include "policy/policy.h"
#include "store/catalogue.h"
#include "store/stage.h"

namespace stage::stager {

// The changes, commits and checkpoints for the HTML report, within the report's filter. It holds no content of a file
// that was under a `warn`, `ask` or `deny` rule in any mount of the stage, or is under one in `rules`.
observe::Review review_for_page(const store::Stage& stage, const policy::Rules& rules, store::Catalogue& catalogue,
                                const observe::Filter& filter);

}  // namespace stage::stager
