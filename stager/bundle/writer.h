#pragma once

#include <string>

#include "stager/bundle/change_list.h"
#include "stager/bundle/evidence.h"

// Writes run bundles, whose format docs/run-bundle.schema.json describes.
namespace stage::bundle {

// Returns a draft: the bundle without its changes, its per-path counters and its hash. Those take time for each file
// that was staged or read, and can be added later from the stage.
std::string draft_bundle(const Evidence& evidence);

// Puts the changes in a draft, unless it has them already. The list must be complete.
void add_changes(std::string& bundle, const ChangeList& changes);
// Like add_changes(), for a list whose mark was lost. It adds a warning that says so.
void add_partial_changes(std::string& bundle, const ChangeList& changes);
void add_counters(std::string& bundle, store::Catalogue* catalogue, const std::string& mount_id);

// Adds the counters, if `catalogue` is not null, and then the hash. A bundle that has its hash is left as it is.
void complete_bundle(std::string& bundle, store::Catalogue* catalogue, const std::string& mount_id);

}  // namespace stage::bundle
