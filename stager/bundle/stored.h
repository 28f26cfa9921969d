#pragma once

#include <string>

#include "store/catalogue.h"

namespace stage::bundle {

// The complete bundle of a run in the catalogue. If none was saved, it is drawn up from what the stage still tells.
std::string stored_bundle(const store::Stage& stage, store::Catalogue& catalogue, const store::Run& run);

}  // namespace stage::bundle
