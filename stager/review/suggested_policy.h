#pragma once

#include "observe/queries.h"
#include "policy/policy.h"
#include "store/catalogue.h"
#include "store/stage.h"

namespace stage::stager {

// The tightest policy under which the observed work would still pass. Throws Error if the observations are missing or
// incomplete, since a policy drawn from them could deny what the work needs.
policy::Rules suggest_policy(const store::Stage& stage, store::Catalogue& catalogue,
                             observe::Observations& observations);

}  // namespace stage::stager
