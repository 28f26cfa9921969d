#include "cli/report/policy_flags.h"

#include <algorithm>
#include <array>

#include "cli/output.h"
#include "policy/kept_guards.h"

namespace stage::cli {
namespace {

// In the order of policy::kClasses.
constexpr std::array<const char*, policy::kClasses.size()> kHelp{
    "Hide what matches, and refuse all access to it",
    "Wait for an answer in `stage watch` before what matches is opened or changed",
    "Refuse changes to what matches",
    "Report each access to what matches",
    "Make an exception to --deny, --ask, --readonly and --warn",
    "Hold changes to what matches back from `stage apply`",
};

}  // namespace

void PolicyFlags::declare(Arguments& arguments) {
  arguments.option("--policy", "FILE", options_.files, "Add the rules of a policy file");
  for (size_t at = 0; at < options_.patterns.size(); ++at) {
    arguments.option(run::flag_of(policy::kClasses[at]), "PATTERN", options_.patterns[at], kHelp[at]);
  }
  arguments.flag("--no-default-policy", options_.no_defaults, "Leave out the built-in rules");
}

bool PolicyFlags::given() const {
  return options_.no_defaults || !options_.files.empty() ||
         std::any_of(options_.patterns.begin(), options_.patterns.end(),
                     [](const auto& patterns) { return !patterns.empty(); });
}

policy::Rules PolicyFlags::load(Context& context) const {
  run::PolicyOptions options = options_;
  for (std::string& file : options.files) file = context.absolute(file);
  return run::load_rules(context.workspace(), options, say);
}

policy::Rules rules_in_force(Context& context) {
  policy::Rules rules = run::load_rules(context.workspace(), {}, nullptr);
  policy::add_kept_guards(rules, context.stage());
  return rules;
}

}  // namespace stage::cli
