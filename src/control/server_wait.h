#pragma once

#include "store/stage.h"

namespace stage::control {

// Returns as soon as a server of the stage accepts connections. The stage need not exist yet.
void wait_for_server(const store::Stage& stage);

}  // namespace stage::control
