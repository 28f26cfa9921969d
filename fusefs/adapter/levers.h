#pragma once

#include <string>
#include <vector>

namespace stage::fusefs {

// A way to be fast that depends on the kernel.
struct Lever {
  std::string name;
  bool on = false;
  std::string detail;  // what it gains, and what it needs
};

// Judged by the kernel's version; a mount goes by what the kernel then offers.
std::vector<Lever> speed_levers();
// Of the library that is loaded.
std::string libfuse_version();

}  // namespace stage::fusefs
