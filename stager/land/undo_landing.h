#pragma once

#include <vector>

#include "stager/apply/later_edit.h"
#include "stager/apply/session.h"
#include "stager/git/outcome.h"

namespace stage::stager {

// Gives each ref that a land moved its old value. The objects stay, for `git gc` to collect. If the user has since used
// a ref, it adds that to `edits` and changes nothing.
GitOutcome undo_landing(const store::Stage& stage, const Plan& landed, Session& session, std::vector<LaterEdit>& edits);

}  // namespace stage::stager
