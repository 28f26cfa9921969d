#pragma once

#include <optional>

#include "cli/context.h"
#include "cli/verb.h"
#include "policy/policy.h"
#include "stager/run/policy_options.h"

namespace stage::cli {

// --policy, --deny, --ask, --readonly, --warn, --allow, --guard and --no-default-policy.
class PolicyFlags {
 public:
  void declare(Arguments& arguments);
  // The rules of all sources, for a new mount. An invalid policy is a usage error. Opens no catalogue.
  policy::Rules load(Context& context) const;
  // Whether the user gave any of these flags.
  bool given() const;

 private:
  run::PolicyOptions options_;
};

// The rules for a verb that looks for guarded changes: today's defaults and policy files, and the guards that the
// stage's mounts were given. The default guards are left out if every mount had --no-default-policy. It opens no
// catalogue.
policy::Rules rules_in_force(Context& context);

}  // namespace stage::cli
