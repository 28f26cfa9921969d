#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sandbox/plan.h"

namespace stage::sandbox {

// Inside a mount namespace, this directory holds the `stage` binary and the other files that the run provides.
constexpr const char* kOwnDirectory = "/dev/stage";

// Returns the bwrap command line that builds the plan's namespaces and starts `program` (this binary) in them as the
// keeper (see keeper.h). It uses no option newer than bubblewrap 0.8.
std::vector<std::string> bubblewrap_command(const Plan& plan, const std::string& program);

// Hides the Unix sockets that `table`, the text of /proc/net/unix, lists: a read-only mount does not stop the command
// from connecting to them. This is for kernels whose Landlock cannot refuse the connection. It misses sockets that are
// bound later.
void hide_listed_sockets(Places& places, std::string_view table);

// True if this host denies user namespaces to programs that have no AppArmor profile or capability for them. The
// command would inherit the profile of `stage`, and with it a permission that other programs lack.
bool host_restricts_user_namespaces();

// Both throw Error, with a remedy. try_bubblewrap() builds namespaces and leaves them at once.
std::string find_bubblewrap();
void try_bubblewrap();
// Turns what bubblewrap printed before it failed into an Error, with the remedy that fits this machine.
Error bubblewrap_failure(std::string_view complaint);

}  // namespace stage::sandbox
