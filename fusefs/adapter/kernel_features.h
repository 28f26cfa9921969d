#pragma once

#include <cstdint>

namespace stage::fusefs {

// What the kernel offers beyond the floor.
struct KernelFeatures {
  bool expires_names = false;    // a name can be made stale without being torn down
  bool coherent_direct = false;  // a direct handle can be mapped, and its writes drop cached pages
  bool skips_opens = false;      // it sends no open, opendir or release once one has been answered with ENOSYS
  uint64_t agreed = 0;           // the flags of the handshake
};

}  // namespace stage::fusefs
