#pragma once

#include "sandbox/plan.h"

namespace stage::sandbox {

// Installs a permanent seccomp filter that refuses the system calls which would bypass the other controls: typing into
// the terminal, the kernel's keyrings, io_uring, the sockets that neither a namespace nor Landlock confines, and user
// namespaces if the plan says so.
void filter_system_calls(const Plan& plan);

// Throws Error if this kernel has no seccomp filters.
void require_call_filters();

}  // namespace stage::sandbox
