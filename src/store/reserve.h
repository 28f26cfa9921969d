#pragma once

#include "store/stage.h"

// Freeing space begins with a few small writes, such as the removal of a checkpoint. A stage sets room aside for them.
namespace stage::store {

// Allocates the reserve, unless the disk is nearly full.
void set_room_aside(const Stage& stage);
// If the disk is nearly full, deletes the reserve and the caches.
void use_reserve_if_full(const Stage& stage);

}  // namespace stage::store
