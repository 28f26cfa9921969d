#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "sandbox/sandbox.h"

namespace stage::sandbox {

// Runs a command in a live sandbox, with this process's streams and signals. The other end of `connection` has been
// handed to the sandbox's keeper. `prefix` is the directory, relative to the workspace, in which the command starts.
// Returns nullopt if the run ended first and killed the command. Throws Error if the command could not be confined.
std::optional<Outcome> execute_in_sandbox(Fd connection, const std::string& prefix,
                                          const std::vector<std::string>& command);

}  // namespace stage::sandbox
