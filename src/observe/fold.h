#pragma once

#include <cstdint>

#include "store/catalogue.h"

namespace stage::observe {

// Turns the batches that a mount has saved so far into rows of `counters` and `events`. It works in short transactions,
// so its server can go on saving and any number of processes may fold at once.
void fold(store::Catalogue& catalogue, int64_t mount);

}  // namespace stage::observe
