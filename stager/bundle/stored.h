#pragma once

#include <string>

#include "store/catalogue.h"

namespace stage::bundle {

// Returns the complete bundle of a run in the catalogue. If none was saved, one is reconstructed from what the stage
// has.
std::string stored_bundle(const store::Stage& stage, store::Catalogue& catalogue, const store::Run& run);

}  // namespace stage::bundle
