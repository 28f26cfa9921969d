#pragma once

#include <string_view>

#include "base/fd.h"

// The keeper is `stage` executed again, as process 1 of the sandbox where that has a pid namespace. It starts the
// command, enforces the timeout, and ends every process of the run when the command ends or its supervisor is gone.
//
// The two exchange messages (base/socket.h):
//   to the keeper    start PLAN HOST_NAMESPACES TERMINAL | signal NUMBER | terminal | end
//   from the keeper  listener, with a descriptor | stopped SIGNAL | ended WAIT_STATUS TIMED_OUT
//   from its child   refused MESSAGE REMEDY | confirmed CONTROLS LIMITS | unexecutable ERRNO
namespace stage::sandbox {

// The keeper's only argument.
constexpr std::string_view kKeeperArgument = "--keeper";
// Its descriptors beside the standard ones. Descriptor 2 starts as a pipe that takes bubblewrap's complaints.
constexpr int kControlDescriptor = 3;
constexpr int kErrorDescriptor = 4;

[[noreturn]] void keep();

// The supervisor's end of "listener". Empty if the keeper is gone.
Fd receive_listener(int control);

}  // namespace stage::sandbox
