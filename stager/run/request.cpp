#include "stager/run/request.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "control/mounts.h"
#include "sandbox/credentials.h"
#include "stager/git/work_trees.h"

namespace stage::run {
namespace {

using sandbox::Place;
using sandbox::ViewRule;

constexpr const char* kRuleSource = "the sandbox";

// Empty unless it is a directory of its own.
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

// An agent has no business with another's login.
std::vector<std::string> other_logins(const std::optional<Profile>& own) {
  std::vector<std::string> paths;
  for (const Profile& profile : built_in_profiles()) {
    for (const std::string& login : profile.logins) {
      if (own && (own->name == profile.name || std::count(own->logins.begin(), own->logins.end(), login) > 0)) continue;
      if (auto real = exists(login) ? real_path(login) : std::nullopt) paths.push_back(std::move(*real));
    }
  }
  return paths;
}

std::string pattern_of(const ViewRule& rule) {
  const std::string pattern = policy::pattern_for(rule.path);
  return rule.path.empty() || rule.effect == ViewRule::Effect::hide_contents ? join(pattern, "*") : pattern;
}

void add_rules(RunRequest& request) {
  for (const ViewRule& rule : request.layout.rules) {
    policy::Rules& rules = rule.view == Place::Kind::workspace ? request.view.rules
                           : rule.view == Place::Kind::git     ? request.git_rules
                                                               : request.home_rules;
    const bool stays_visible = rule.effect == ViewRule::Effect::keep_unchanged;
    policy::add_rule(rules, stays_visible ? policy::Class::readonly : policy::Class::deny, pattern_of(rule),
                     kRuleSource);
  }
  for (std::string& name : sandbox::private_key_names()) {
    policy::add_rule(request.home_rules, policy::Class::deny, std::move(name), kRuleSource);
  }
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
      .masked = other_logins(request.profile),
  };
  if (is_within(wanted.git, wanted.workspace)) wanted.git.clear();
  for (const control::MountEntry& mount : control::mount_table()) {
    if (mount.is_view()) wanted.state.push_back(mount.mount_point);
  }
  if (!request.home.empty()) wanted.secrets = sandbox::credential_paths(request.home, true);
  // ssh and others look there whatever $HOME says.
  if (!account.empty() && account != request.home) {
    const auto more = sandbox::credential_paths(account, false);
    wanted.secrets.insert(wanted.secrets.end(), more.begin(), more.end());
  }
  if (settings.isolation != sandbox::Isolation::namespaces) {
    // Nothing can be mounted over a file there, so it takes a rule.
    wanted.secrets.insert(wanted.secrets.end(), wanted.masked.begin(), wanted.masked.end());
    wanted.masked.clear();
  }
  request.layout = sandbox::arrange(wanted);
  add_rules(request);
}

}  // namespace stage::run
