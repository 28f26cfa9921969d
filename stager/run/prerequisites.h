#pragma once

#include <string>
#include <vector>

#include "fusefs/adapter/levers.h"

namespace stage::run {

struct Prerequisite {
  const char* name;
  const char* needed_for;
  bool required;
  bool found = false;
  std::string detail;  // what was found, or what went wrong
  std::string remedy;
};

// Tries everything that `stage` needs of the machine, for `stage doctor`. A trial mount fills in `features`. Like a
// run, it may move this process into a user namespace.
std::vector<Prerequisite> check_prerequisites(fusefs::KernelFeatures& features);

}  // namespace stage::run
