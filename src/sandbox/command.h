#pragma once

#include <string_view>

#include "sandbox/plan.h"

namespace stage::sandbox {

// In the keeper's child: confines this process, tells the supervisor what holds, and executes the plan's command.
[[noreturn]] void become_command(const Plan& plan, std::string_view host_namespaces, bool takes_terminal);

}  // namespace stage::sandbox
