#pragma once

#include <string_view>

// The keeper is `stage` executed again, as process 1 of the sandbox where that has a pid namespace. It starts the
// command, enforces the timeout, and ends every process of the run when the command ends or its supervisor is gone.
//
// The two exchange messages (base/socket.h):
//   to the keeper    start PLAN HOST_NAMESPACES TERMINAL | signal NUMBER | terminal | end
//   from the keeper  ready | refused MESSAGE REMEDY | stopped SIGNAL | ended WAIT_STATUS TIMED_OUT
//   from its child   refused MESSAGE REMEDY | confirmed CONTROLS LIMITS | unexecutable ERRNO
// After "ready" the supervisor also asks for services, on a socket of their own (keeper_link.h).
namespace stage::sandbox {

// The keeper's only argument.
constexpr std::string_view kKeeperArgument = "--keeper";
// The keeper's descriptors beside the standard three. Descriptor 2 starts as a pipe that collects bubblewrap's error
// messages.
constexpr int kControlDescriptor = 3;
constexpr int kErrorDescriptor = 4;
constexpr int kLinkDescriptor = 5;

[[noreturn]] void keep();

}  // namespace stage::sandbox
