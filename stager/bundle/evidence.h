#pragma once

#include <string>
#include <vector>

#include "policy/policy.h"
#include "stager/bundle/confinement.h"
#include "stager/bundle/record.h"
#include "stager/bundle/staged_files.h"

namespace stage::bundle {

// Everything that a bundle is written from. A part that is null is left out of the bundle.
struct Evidence {
  const store::Stage* stage = nullptr;
  const RunRecord* record = nullptr;  // never null
  const std::vector<std::string>* command = nullptr;
  const Confinement* confinement = nullptr;
  const policy::Rules* rules = nullptr;
  const StagedFiles* files = nullptr;
};

}  // namespace stage::bundle
