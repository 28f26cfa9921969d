#pragma once

#include <string>
#include <vector>

#include "policy/policy.h"
#include "stager/bundle/confinement.h"
#include "stager/bundle/record.h"
#include "stager/bundle/staged_files.h"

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

}  // namespace stage::bundle
