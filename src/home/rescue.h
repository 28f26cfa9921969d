#pragma once

#include "store/stage.h"

namespace stage::home {

// Call this before a stage's home layer is removed or emptied. It carries the logins and conversations that are still
// there to the real home, sets aside those that cannot go, and warns of each. The caller must hold the journals' lock.
void rescue(const store::Stage& stage);

}  // namespace stage::home
