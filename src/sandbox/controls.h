#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sandbox/plan.h"

namespace stage::sandbox {

// One mechanism that confines a command.
enum class Control {
  mount_namespace,
  pid_namespace,
  ipc_namespace,
  network_namespace,
  landlock,
  no_capabilities,
  no_new_privileges,
  terminal_filter,
  socket_filter,
  resource_limits,
  user_namespace_filter,
};

std::string_view name_of(Control control);

// The controls that the plan calls for on this kernel.
std::vector<Control> controls_of(const Plan& plan);

// Names this process's namespaces, for impose_controls to compare with.
std::string describe_namespaces();

// The keeper calls this before it makes a socket or starts a command. Throws Error if the plan has a network namespace
// and this process is still in the host's.
void require_own_network(const Plan& plan, std::string_view host_namespaces);
// The keeper calls this before it starts a command. With namespaces, where the keeper is process 1 and signals cannot
// harm it, it enters the Landlock domain itself. The commands of `stage exec` then share that domain with the run's
// first command, and can signal its processes.
void impose_shared_controls(const Plan& plan);

// Confines this process permanently, tests that each control holds, and returns the controls that it tested. Throws
// Error if one does not hold. Resource limits are not included: they are applied last, since they may starve this
// process.
std::vector<Control> impose_controls(const Plan& plan, std::string_view host_namespaces);

}  // namespace stage::sandbox
