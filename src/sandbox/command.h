#pragma once

#include <string_view>

#include "sandbox/plan.h"

namespace stage::sandbox {

// Runs in the keeper's child. Confines this process, tells the supervisor which controls hold, and executes the plan's
// command.
[[noreturn]] void become_command(const Plan& plan, std::string_view host_namespaces, bool takes_terminal);

}  // namespace stage::sandbox
