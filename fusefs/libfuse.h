#pragma once

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

#include "layer/node.h"

namespace stage::fusefs {

// The kernel knows a node by its address, and the root by a number of its own.
inline fuse_ino_t handle_of(const layer::Node& node) {
  return node.parent == nullptr && node.id == layer::kRootId ? FUSE_ROOT_ID : reinterpret_cast<fuse_ino_t>(&node);
}

}  // namespace stage::fusefs
