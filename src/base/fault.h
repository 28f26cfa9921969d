#pragma once

#include <string_view>

namespace stage {

// A named moment at which a test can end or stop the process. With STAGE_FAULT=NAME[@N][:stop] in the environment, the
// process sends itself SIGKILL, or SIGSTOP, when it reaches NAME for the Nth time (default: the first).
void fault_point(std::string_view name);

}  // namespace stage
