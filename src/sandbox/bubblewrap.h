#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sandbox/plan.h"

namespace stage::sandbox {

// In a namespace, this directory holds `stage` and whatever else the run hands in.
constexpr const char* kOwnDirectory = "/dev/stage";

// The command line that builds the plan's namespaces and starts `program`, this binary, in them as the keeper.
// It uses nothing newer than bubblewrap 0.8.
std::vector<std::string> bubblewrap_command(const Plan& plan, const std::string& program);

// Hides the sockets in `table`, the text of /proc/net/unix, that a read-only mount would let the command connect to.
// For kernels whose Landlock cannot refuse that; it misses those that are bound later.
void hide_listed_sockets(Places& places, std::string_view table);

// Whether a program without a profile or a capability of its own is kept from user namespaces here. Ours would pass
// to the command: AppArmor's profile for `stage` is inherited.
bool host_restricts_user_namespaces();

// Each throws Error, with the remedy. The second builds namespaces and leaves them at once.
std::string find_bubblewrap();
void try_bubblewrap();
// What bubblewrap printed before it gave up, with the remedy that fits this machine.
Error bubblewrap_failure(std::string_view complaint);

}  // namespace stage::sandbox
