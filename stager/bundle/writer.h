#pragma once

#include <string>

#include "stager/bundle/evidence.h"

// docs/run-bundle.schema.json describes the result.
namespace stage::bundle {

// The bundle without the counters of each path and without its hash. Those take time for each file that was read, and
// the catalogue has the counters anyway.
std::string draft_bundle(const Evidence& evidence);

// Adds the two to a draft; the counters only if `catalogue` is not null. A complete bundle stays as it is.
void complete_bundle(std::string& bundle, store::Catalogue* catalogue, const std::string& mount_id);

}  // namespace stage::bundle
