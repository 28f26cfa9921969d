#pragma once

#include <string>
#include <vector>

#include "fusefs/adapter/kernel_features.h"

namespace stage::fusefs {

// A way to be fast that depends on the kernel.
struct Lever {
  std::string name;
  bool on = false;
  std::string detail;  // what it gains, and what it needs
};

// Mounts an empty view on a temporary directory, for the kernel's side of the handshake, and unmounts it. Throws Error.
KernelFeatures try_mount();
std::vector<Lever> speed_levers(const KernelFeatures& features);
// Of the library that is loaded.
std::string libfuse_version();

}  // namespace stage::fusefs
