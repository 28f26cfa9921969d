#pragma once

#include <cstdint>

namespace stage::fusefs {

// The optional FUSE features that this kernel has agreed to.
struct KernelFeatures {
  bool expires_names = false;    // a cached name can be expired without detaching mounts under it
  bool coherent_direct = false;  // a direct-I/O file can be mapped, and its writes drop cached pages
  bool skips_opens = false;      // it sends no open, opendir or release once one has been answered with ENOSYS
  uint64_t agreed = 0;           // the flags of the handshake
};

}  // namespace stage::fusefs
