#pragma once

#include <string>

#include "policy/policy.h"
#include "stager/bundle/confinement.h"
#include "stager/bundle/record.h"
#include "stager/bundle/staged_files.h"

// docs/run-bundle.schema.json describes the result.
namespace stage::bundle {

// What is known of a run. A part that is null is left out of its bundle.
struct Evidence {
  const store::Stage* stage = nullptr;
  const RunRecord* record = nullptr;  // never null
  const std::vector<std::string>* command = nullptr;
  const Confinement* confinement = nullptr;
  const policy::Rules* rules = nullptr;
  const StagedFiles* files = nullptr;
};

// The bundle without the counters of each path and without its hash. Those take time for each file that was read, and
// the catalogue has the counters anyway.
std::string draft_bundle(const Evidence& evidence);

// Adds the two to a draft; the counters only if `catalogue` is not null. A complete bundle stays as it is.
void complete_bundle(std::string& bundle, store::Catalogue* catalogue, const std::string& mount_id);

}  // namespace stage::bundle
