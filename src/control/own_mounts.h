#pragma once

#include <sys/types.h>

#include <string>

#include "store/stage.h"

// An ordinary user mounts through fusermount3, which is set-uid. A container without CAP_SYS_ADMIN, or one that forbids
// gaining privileges, makes that useless. A run can still mount there, in a user and a mount namespace of its own,
// since nothing outside the run needs to see its view. Call these while the process has one thread.
namespace stage::control {

// True if this process can neither mount nor have fusermount3 do it.
bool needs_own_mounts();
// Enters new namespaces, as the same user. The right to mount there passes to a fork, but to no program that is run.
void enter_own_mounts();
// Throws unless the workspace belongs to our user and group. The new namespaces map only those two ids, and the kernel
// lets nobody change a file whose owner is not mapped.
void require_own_workspace(const store::Stage& stage);
// For a run that joins a mounted stage: enters the server's namespaces if the view is not visible here. Throws Error if
// that fails.
void reach_view(const store::Stage& stage, pid_t server, const std::string& mount_point);

}  // namespace stage::control
