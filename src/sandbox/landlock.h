#pragma once

#include <optional>

#include "base/error.h"
#include "sandbox/plan.h"

namespace stage::sandbox {

// The first Landlock ABI version that can:
constexpr int kLandlockRenames = 2;     // let files move between directories (Linux 5.19)
constexpr int kLandlockTruncation = 3;  // refuse truncation (6.2)
constexpr int kLandlockScopes = 6;      // refuse signals and abstract sockets that lead outside (6.12)
constexpr int kLandlockSockets = 9;     // refuse to connect to a socket file (7.1)

// Returns 0 if the kernel has no Landlock.
int landlock_version();
// Says why this kernel cannot confine a command with Landlock alone, or returns nullopt if it can.
std::optional<Error> landlock_obstacle();

// Confines this process and its children permanently. In a mount namespace the mounts decide what can be read, and
// Landlock only closes what a read-only mount leaves open: sockets, fifos, and files that are reached through /proc or
// mounted later.
void restrict_with_landlock(const Plan& plan);

}  // namespace stage::sandbox
