#include "stager/run/sharing.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "store/stage.h"

namespace stage::run {
namespace {

// The paths of a file: one, or two if the user has made it a symlink. An agent may save it by renaming over the link,
// or by writing to its target.
std::vector<std::string> names_of(const std::string& given) {
  const std::string path = normalize(given);
  const std::string direct = join(resolve_what_exists(std::string(parent_of(path))), name_of(path));
  const std::string resolved = real_path(path).value_or(direct);
  return resolved == direct ? std::vector{direct} : std::vector{direct, resolved};
}

std::set<std::string> secrets_of(const Profile& profile) {
  std::set<std::string> secrets;
  for (const auto* paths : {&profile.logins, &profile.secrets}) {
    for (const std::string& path : *paths) {
      for (std::string& name : names_of(path)) secrets.insert(std::move(name));
    }
  }
  return secrets;
}

}  // namespace

std::vector<Profile> known_profiles() {
  std::vector<Profile> profiles = built_in_profiles();
  const auto config = store::config_home();
  const std::string directory = config ? join(*config, "profiles") : "";
  if (access(directory.c_str(), R_OK | X_OK) != 0) return profiles;
  for (const DirectoryEntry& entry : list_directory(directory)) {
    try {
      if (!entry.name.ends_with(".json")) continue;
      if (auto profile = load_profile(entry.name.substr(0, entry.name.rfind('.')), "/", {}))
        profiles.push_back(std::move(*profile));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the run that uses it will say what is wrong
    }
  }
  return profiles;
}

std::vector<sandbox::AgentSecret> agent_secrets(const std::optional<Profile>& own) {
  std::set<std::string> all;
  std::set<std::string> owned = own ? secrets_of(*own) : std::set<std::string>();
  for (const Profile& profile : known_profiles()) {
    std::set<std::string> secrets = secrets_of(profile);
    // A profile that replaces a built-in one is still that agent's.
    if (own && own->name == profile.name) owned.insert(secrets.begin(), secrets.end());
    all.merge(secrets);
  }
  std::vector<sandbox::AgentSecret> secrets;
  secrets.reserve(all.size());
  for (const std::string& path : all) secrets.push_back({path, owned.contains(path)});
  return secrets;
}

home::Sharing sharing_of(const Profile& profile, const std::string& home) {
  home::Sharing sharing{.login_refuses = profile.login_refuses};
  for (const std::string& login : profile.logins) {
    const std::vector<std::string> names = names_of(login);
    for (const std::string& name : names) {
      const home::Sharing::Login entry{std::string(is_within(name, home) ? relative_to(name, home) : ""), names.back()};
      if (!entry.path.empty() && std::ranges::count(sharing.logins, entry) == 0) sharing.logins.push_back(entry);
    }
  }
  for (const std::string& kept : profile.keep) {
    const std::string path = resolve_what_exists(normalize(kept));
    if (path == home) {
      throw Error(fmt::format("profile {} keeps the whole home directory", printable(profile.name)),
                  "name the paths that hold its conversations", ExitCode::usage);
    }
    if (is_within(path, home))
      sharing.kept.push_back(std::string(relative_to(path, home)) + (kept.ends_with('/') ? "/" : ""));
  }
  for (const auto& [database, queries] : profile.keep_checks) {
    const std::string path = resolve_what_exists(database);
    if (!is_within(path, home)) continue;
    for (const std::string& query : queries) sharing.checks.push_back({std::string(relative_to(path, home)), query});
  }
  return sharing;
}

std::optional<std::string> profile_with_secret(const std::string& path) {
  for (const Profile& profile : known_profiles()) {
    const std::set<std::string> secrets = secrets_of(profile);
    if (std::ranges::any_of(secrets, [&](const std::string& secret) { return path.starts_with(secret); }))
      return profile.name;
  }
  return std::nullopt;
}

}  // namespace stage::run
