#pragma once

#include "store/stage.h"

namespace stage::home {

// Before a stage's home layer is removed or emptied: carries the logins and conversations that are still in it to the
// real home, sets aside those that cannot go there, and warns of each. The caller holds the journals' lock.
void rescue(const store::Stage& stage);

}  // namespace stage::home
