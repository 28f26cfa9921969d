#pragma once

#include <optional>

#include "base/error.h"
#include "sandbox/plan.h"

namespace stage::sandbox {

// The versions of the kernel's Landlock interface from which it can:
constexpr int kLandlockRenames = 2;     // let files move between directories (Linux 5.19)
constexpr int kLandlockTruncation = 3;  // refuse truncation (6.2)
constexpr int kLandlockScopes = 6;      // refuse signals and abstract sockets that lead outside (6.12)
constexpr int kLandlockSockets = 9;     // refuse to connect to a socket file (7.1)

// 0 if the kernel has none.
int landlock_version();
// Why this kernel cannot confine a command with Landlock alone; nothing if it can.
std::optional<Error> landlock_obstacle();

// Confines this process and its children for good. In a namespace, where the mounts decide what can be read, it adds
// what a read-only mount lets through: sockets, fifos, and files reached by /proc or mounted later.
void restrict_with_landlock(const Plan& plan);

}  // namespace stage::sandbox
