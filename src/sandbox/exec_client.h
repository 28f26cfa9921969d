#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "sandbox/sandbox.h"

namespace stage::sandbox {

// Runs a command in a live sandbox, with this process's streams and signals. `connection` has been handed to its
// keeper, and `prefix` is where in the workspace the command starts. Nothing if the run ended first, and took the
// command with it. Throws Error if the command could not be confined.
std::optional<Outcome> execute_in_sandbox(Fd connection, const std::string& prefix,
                                          const std::vector<std::string>& command);

}  // namespace stage::sandbox
