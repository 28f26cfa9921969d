#include "stager/run/request.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/files.h"
#include "base/mount_table.h"
#include "base/path.h"
#include "base/text.h"
#include "control/mounts.h"
#include "home/tokens.h"
#include "sandbox/credentials.h"
#include "stager/git/work_trees.h"
#include "stager/run/sharing.h"

namespace stage::run {
namespace {

using sandbox::Place;
using sandbox::ViewRule;
using Effect = ViewRule::Effect;

constexpr const char* kRuleSource = "the sandbox";

// The real path of a home directory. Empty if it is missing, or is a stand-in such as / or /dev, as system accounts
// have.
std::string usable_home(const std::string& path) {
  const std::string real = path.starts_with('/') ? real_path(path + "/.").value_or("/") : "/";
  return real == "/" || real == "/dev" ? "" : real;
}

std::string account_home() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  const bool is_known = getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found) == 0 && found != nullptr;
  return is_known ? usable_home(entry.pw_dir) : "";
}

std::string pattern_of(const ViewRule& rule) {
  const std::string pattern = policy::pattern_for(rule.path);
  // The * also covers the temporary files and backups named after a secret, such as auth.json.tmp.
  if (rule.effect == Effect::own_secret || rule.effect == Effect::others_secret) return pattern + "*";
  return rule.path.empty() || rule.effect == Effect::hide_contents ? join(pattern, "*") : pattern;
}

policy::Rules& rules_of(RunRequest& request, const ViewRule& rule) {
  if (rule.view == Place::Kind::also) return std::ranges::find(request.also, rule.root, &Also::directory)->view.rules;
  if (rule.view == Place::Kind::workspace) return request.view.rules;
  return rule.view == Place::Kind::git ? request.git_rules : request.home_rules;
}

void add_rule(RunRequest& request, const ViewRule& rule) {
  const bool is_secret = rule.effect == Effect::own_secret || rule.effect == Effect::others_secret;
  const policy::Class rule_class = rule.effect == Effect::keep_unchanged ? policy::Class::readonly
                                   : rule.effect == Effect::hide_tokens  ? policy::Class::warn
                                                                         : policy::Class::deny;
  const std::string_view source = is_secret                            ? home::kAgentSecret
                                  : rule.effect == Effect::hide_tokens ? home::kToolSettings
                                                                       : kRuleSource;
  policy::add_rule(rules_of(request, rule), rule_class, pattern_of(rule), std::string(source));
  if (rule.effect == Effect::own_secret) request.sharing.secrets.push_back(pattern_of(rule));
}

void add_rules(RunRequest& request) {
  for (const ViewRule& rule : request.layout.rules) add_rule(request, rule);
  for (std::string& name : sandbox::private_key_names()) {
    policy::add_rule(request.home_rules, policy::Class::deny, std::move(name), kRuleSource);
  }
  // Home rules get ids such as "fs.deny.home.3", so that a report can tell them from the workspace's.
  for (policy::Rule& rule : request.home_rules) rule.id.insert(rule.id.rfind('.'), ".home");
  // A warning about a name at any depth, such as .env, holds in other projects too.
  for (const policy::Rule& rule : request.view.rules) {
    const bool is_anywhere = rule.pattern.starts_with("**/") || rule.pattern.find('/') >= rule.pattern.size() - 1;
    if (rule.rule_class == policy::Class::warn && is_anywhere) request.home_rules.push_back(rule);
  }
}

void add_home(sandbox::LayoutRequest& wanted, const std::string& home) {
  for (std::string& path : sandbox::credential_paths(home)) wanted.secrets.push_back(std::move(path));
  for (const std::string& path : sandbox::settings_paths(home))
    wanted.settings.push_back({path, home::read_without_tokens(path).has_value()});
}

std::vector<std::string> directories_on_path(const sandbox::Environment& environment) {
  std::vector<std::string> directories;
  std::istringstream path(environment.value("PATH").value_or(""));
  for (std::string directory; std::getline(path, directory, ':');) directories.push_back(directory);
  return directories;
}

}  // namespace

void lay_out(RunRequest& request, const Settings& settings, const store::Stage& stage) {
  const std::string account = account_home();
  const auto home = environment_variable("HOME");
  request.home = home ? usable_home(*home) : account;
  sandbox::LayoutRequest wanted{
      .workspace = stage.workspace(),
      .git = stager::common_git_directory(stage.workspace()).value_or(""),
      .home = request.home,
      .readable = settings.readable,
      .writable = settings.writable,
      .hidden = settings.hidden,
      .state = {stage.home()},
      .agent_secrets = agent_secrets(request.profile),
  };
  if (is_within(wanted.git, wanted.workspace)) wanted.git.clear();
  for (const MountEntry& mount : mount_table()) {
    if (mount.is_view()) wanted.state.push_back(mount.mount_point);
  }
  if (!request.home.empty()) add_home(wanted, request.home);
  // ssh and some other tools take the home from /etc/passwd, whatever $HOME says. So the secrets there are hidden too.
  if (!account.empty() && account != request.home) add_home(wanted, account);
  for (const Also& also : request.also) wanted.also.push_back(also.directory);
  if (settings.isolation == sandbox::Isolation::namespaces) {
    wanted.programs = directories_on_path(request.environment);
  } else if (!request.also.empty()) {
    throw Error(fmt::format("--isolation {} cannot honour --also", name_of(settings.isolation)),
                "drop it, or use --isolation namespace", ExitCode::usage);
  }
  if (request.profile && !request.home.empty()) request.sharing = sharing_of(*request.profile, request.home);
  request.layout = sandbox::arrange(wanted);
  add_rules(request);
}

}  // namespace stage::run
