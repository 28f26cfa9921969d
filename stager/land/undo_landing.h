#pragma once

#include <vector>

#include "stager/apply/later_edit.h"
#include "stager/apply/session.h"
#include "stager/git/outcome.h"

namespace stage::stager {

// Gives each ref that a land moved its old value. The objects stay, for `git gc` to collect. If it adds an edit,
// nothing was changed.
GitOutcome undo_landing(const store::Stage& stage, const Plan& landed, Session& session, std::vector<LaterEdit>& edits);

}  // namespace stage::stager
