#pragma once

#include <string>
#include <vector>

#include "sandbox/plan.h"

namespace stage::sandbox {

// Version managers and NixOS put directories on PATH that lie under /run, which is hidden because of its sockets. This
// function adds places for the symlinks on the way to each directory, and for the programs that are themselves under
// /run. It adds none within `closed`.
void show_programs(Places& places, const std::vector<std::string>& directories, const std::vector<std::string>& closed);

}  // namespace stage::sandbox
