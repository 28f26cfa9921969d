#include "cli/report/policy_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/output.h"
#include "policy/kept_guards.h"
#include "stager/run/own_config.h"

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

std::string flag_of(policy::Class rule_class) {
  return fmt::format("--{}", name_of(rule_class));
}

std::optional<std::string> user_policy_path() {
  const auto config = store::config_home();
  return config ? std::optional(join(*config, "policy.json")) : std::nullopt;
}

// Nobody named this file, so it must not be able to block the command, as a fifo or a link to a terminal would.
std::optional<JsonValue> read_if_present(const std::string& path) {
  if (!exists(path)) return std::nullopt;
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error(fmt::format("{} is not a regular file", printable(path)), "remove it, or put a policy there",
                ExitCode::usage);
  }
  return read_json_file(path);
}

}  // namespace

void PolicyFlags::declare(Arguments& arguments) {
  arguments.option("--policy", "FILE", files_, "Add the rules of a policy file");
  for (size_t at = 0; at < patterns_.size(); ++at) {
    arguments.option(flag_of(policy::kClasses[at]), "PATTERN", patterns_[at], kHelp[at]);
  }
  arguments.flag("--no-default-policy", no_defaults_, "Leave out the built-in rules");
}

bool PolicyFlags::given() const {
  return no_defaults_ || !files_.empty() ||
         std::any_of(patterns_.begin(), patterns_.end(), [](const auto& patterns) { return !patterns.empty(); });
}

policy::Rules PolicyFlags::load(Context& context) const {
  return load(context, true);
}

policy::Rules PolicyFlags::load(Context& context, bool warns) const {
  policy::Rules rules;
  if (!no_defaults_) policy::add_defaults(rules);
  if (const auto path = user_policy_path()) {
    if (const auto file = read_if_present(*path)) policy::add_policy_file(rules, *file, *path, policy::Trust::full);
  }
  const std::string own = join(context.workspace(), ".stage.json");
  if (const auto file = read_if_present(own)) {
    const int line = policy::add_policy_file(rules, *file, own, policy::Trust::tighten_only);
    if (line != 0 && warns) {
      say(fmt::format("warning: {}:{}: `allow` is ignored, since a repository's own policy can only tighten",
                      printable(own), line),
          "make exceptions with --allow, --policy FILE or your own policy.json");
    }
  }
  for (const std::string& typed : files_) {
    const std::string path = context.absolute(typed);
    policy::add_policy_file(rules, read_json_file(path), path, policy::Trust::full);
  }
  for (size_t at = 0; at < patterns_.size(); ++at) {
    const policy::Class rule_class = policy::kClasses[at];
    for (const std::string& pattern : patterns_[at]) policy::add_rule(rules, rule_class, pattern, flag_of(rule_class));
  }
  if (!no_defaults_) policy::add_tool_guards(rules);
  // A repository of dotfiles may hold the user's settings of stage, which can widen every later run.
  for (const std::string& path : no_defaults_ ? std::vector<std::string>() : run::own_config_paths()) {
    if (path == context.workspace() || !is_within(path, context.workspace())) continue;
    policy::add_rule(rules, policy::Class::guard, policy::pattern_for(relative_to(path, context.workspace())),
                     "your settings of stage");
  }
  return rules;
}

policy::Rules rules_in_force(Context& context) {
  policy::Rules rules = PolicyFlags().load(context, false);
  policy::add_kept_guards(rules, context.stage());
  return rules;
}

}  // namespace stage::cli
