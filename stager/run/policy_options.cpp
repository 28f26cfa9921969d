#include "stager/run/policy_options.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <optional>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/run/own_config.h"
#include "store/stage.h"

namespace stage::run {
namespace {

std::optional<std::string> user_policy_path() {
  const auto config = store::config_home();
  return config ? std::optional(join(*config, "policy.json")) : std::nullopt;
}

// For a policy file that is read without being asked for. It must not be able to block the command, as a fifo or a link
// to a terminal would.
std::optional<JsonValue> read_policy_if_present(const std::string& path) {
  if (!exists(path)) return std::nullopt;
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error(fmt::format("{} is not a regular file", printable(path)), "remove it, or put a policy there",
                ExitCode::usage);
  }
  return read_json_file(path);
}

}  // namespace

std::string flag_of(policy::Class rule_class) {
  return fmt::format("--{}", name_of(rule_class));
}

policy::Rules load_rules(const std::string& workspace, const PolicyOptions& options, Say say) {
  policy::Rules rules;
  if (!options.no_defaults) policy::add_defaults(rules);
  if (const auto path = user_policy_path()) {
    if (const auto file = read_policy_if_present(*path))
      policy::add_policy_file(rules, *file, *path, policy::Trust::full);
  }
  const std::string own = join(workspace, ".stage.json");
  if (const auto file = read_policy_if_present(own)) {
    const int line = policy::add_policy_file(rules, *file, own, policy::Trust::tighten_only);
    if (line != 0 && say != nullptr) {
      say(fmt::format("warning: {}:{}: `allow` is ignored, since a repository's own policy can only tighten",
                      printable(own), line),
          "make exceptions with --allow, --policy FILE or your own policy.json");
    }
  }
  for (const std::string& path : options.files) {
    policy::add_policy_file(rules, read_json_file(path), path, policy::Trust::full);
  }
  for (size_t at = 0; at < options.patterns.size(); ++at) {
    const policy::Class rule_class = policy::kClasses[at];
    for (const std::string& pattern : options.patterns[at])
      policy::add_rule(rules, rule_class, pattern, flag_of(rule_class));
  }
  if (!options.no_defaults) policy::add_tool_guards(rules);
  // A repository of dotfiles may hold the user's settings of stage, which can widen every later run.
  for (const std::string& path : options.no_defaults ? std::vector<std::string>() : own_config_paths()) {
    if (path == workspace || !is_within(path, workspace)) continue;
    policy::add_rule(rules, policy::Class::guard, policy::pattern_for(relative_to(path, workspace)),
                     "your settings of stage");
  }
  return rules;
}

}  // namespace stage::run
