#pragma once

#include <cstdint>
#include <string>

#include "store/stage.h"

namespace stage::stager {

// The bytes of a sound journal with all that can be read of a damaged one: the checkpoints before the damage, and a
// present state whose tree is mended. An entry that has lost its record or data gives way to the workspace's file,
// rather than read as a deletion. A record that no path leads to goes back to where it came from, or into lost+found.
// All its data is frozen, as is any of an epoch up to `last_epoch`. The caller holds a lease and the journals' lock.
std::string salvage_journal(const store::Stage& stage, store::Volume volume, uint32_t last_epoch = 1);

}  // namespace stage::stager
