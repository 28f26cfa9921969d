#pragma once

#include <array>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "policy/sources.h"
#include "stager/run/say.h"

namespace stage::run {

// What the command line says about the policy.
struct PolicyOptions {
  std::vector<std::string> files;                                          // --policy, as absolute paths
  std::array<std::vector<std::string>, policy::kClasses.size()> patterns;  // in the order of policy::kClasses
  bool no_defaults = false;
};

// "--deny" for Class::deny.
std::string flag_of(policy::Class rule_class);

// The rules of all sources: the defaults, the user's policy.json, the workspace's .stage.json, and the options. An
// invalid policy is a usage error. Warnings go to `say`, unless that is null.
policy::Rules load_rules(const std::string& workspace, const PolicyOptions& options, Say say);

}  // namespace stage::run
