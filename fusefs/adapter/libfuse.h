#pragma once

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

#include "layer/node.h"

namespace stage::fusefs {

// The kernel knows each node but the root by its address. This reads nothing, and so needs no lock.
inline fuse_ino_t handle_of(const layer::Node& node) {
  return reinterpret_cast<fuse_ino_t>(&node);
}

}  // namespace stage::fusefs
