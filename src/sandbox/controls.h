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

// What the plan calls for on this kernel.
std::vector<Control> controls_of(const Plan& plan);

// Names this process's namespaces, for impose_controls to compare with.
std::string describe_namespaces();

// For the keeper, before it makes a socket or starts a command. Throws Error if the plan has a network namespace, and
// this process is not in one.
void require_own_network(const Plan& plan, std::string_view host_namespaces);
// Likewise. In a namespace, where it is process 1 and no signal harms it, the keeper enters the Landlock domain itself.
// So the commands of `stage exec` share it with the first, and can signal its processes.
void impose_shared_controls(const Plan& plan);

// Confines this process for good, tries whether each control holds, and returns those that it tried. Throws Error if
// one does not. Limits are not among them: they come last, as they may starve this process.
std::vector<Control> impose_controls(const Plan& plan, std::string_view host_namespaces);

}  // namespace stage::sandbox
