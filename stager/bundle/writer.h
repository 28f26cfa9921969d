#pragma once

#include <string>

#include "stager/bundle/change_list.h"
#include "stager/bundle/evidence.h"

// docs/run-bundle.schema.json describes the result.
namespace stage::bundle {

// The bundle without its changes, the counters of each path and its hash. Those take time for each file that is staged
// or was read, and the stage has them anyway.
std::string draft_bundle(const Evidence& evidence);

// Each fills its gap in a draft, if that is still there. The list must be complete.
void add_changes(std::string& bundle, const ChangeList& changes);
// Says so in the draft's warnings.
void add_partial_changes(std::string& bundle, const ChangeList& changes);
void add_counters(std::string& bundle, store::Catalogue* catalogue, const std::string& mount_id);

// Adds the counters, if `catalogue` is not null, and the hash. A complete bundle stays as it is.
void complete_bundle(std::string& bundle, store::Catalogue* catalogue, const std::string& mount_id);

}  // namespace stage::bundle
