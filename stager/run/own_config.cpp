#include "stager/run/own_config.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "store/stage.h"

namespace stage::run {
namespace {

[[noreturn]] void refuse(std::string_view what, const std::string& path, const std::string& config) {
  throw Error(fmt::format("{} {} is refused: the command could change your settings of stage in {}", what,
                          printable(path), printable(config)),
              "name a narrower path", ExitCode::usage);
}

void require_apart(std::string_view key, const std::string& path, const std::string& config) {
  const std::string real = resolve_what_exists(normalize(path));
  const bool covers = fnmatch(real.c_str(), config.c_str(), FNM_PATHNAME | FNM_LEADING_DIR | FNM_NOESCAPE) == 0;
  if (covers || is_within(real, config) || is_within(config, real)) refuse(key, path, config);
}

// The configuration is protected by a read-only mount, which cannot protect a symlink. If one on the way to it lies
// under a --rw path, the command could point it elsewhere, so that is refused.
void require_no_symlink_on_the_way(const std::string& writable, const std::string& directory) {
  for (std::string way = directory; way != "/" && !way.empty(); way = std::string(parent_of(way))) {
    struct stat status {};
    if (lstat(way.c_str(), &status) == 0 && S_ISLNK(status.st_mode) &&
        is_within(resolve_what_exists(std::string(parent_of(way))), writable)) {
      refuse("--rw", writable, directory);
    }
  }
}

}  // namespace

std::vector<std::string> own_config_paths() {
  const auto config = store::config_home();
  if (!config) return {};
  std::vector<std::string> paths{resolve_what_exists(*config)};
  const auto follow = [&](const std::string& path) {
    const auto real = real_path(path);
    const auto holds = [&](const std::string& known) { return is_within(*real, known); };
    if (real && std::none_of(paths.begin(), paths.end(), holds)) paths.push_back(*real);
  };
  for (const char* name : {"config.json", "policy.json", "profiles"}) follow(join(*config, name));
  if (const Fd profiles = try_open_at(AT_FDCWD, join(*config, "profiles"), O_RDONLY | O_DIRECTORY)) {
    for (const DirectoryEntry& entry : list_directory(profiles.get())) follow(join(*config, "profiles/" + entry.name));
  }
  return paths;
}

void protect_own_config(Settings& settings, const Profile& profile) {
  const std::vector<std::string> writable = settings.writable;
  for (const std::string& config : own_config_paths()) {
    for (const std::string& path : profile.keep) require_apart("keep", path, config);
    for (const std::string& path : profile.logins) require_apart("login", path, config);
    for (const auto& file : profile.login_keys) require_apart("login_keys", file.first, config);
    if (settings.isolation == sandbox::Isolation::none) continue;
    for (const std::string& path : writable) {
      if (is_within(path, config)) refuse("--rw", path, config);
      require_no_symlink_on_the_way(path, store::config_home().value());
      if (!is_within(config, path)) continue;
      if (!exists(config)) make_directories(config);
      settings.readable.push_back(config);
      // Each directory between the --rw path and the configuration becomes a mount point, which cannot be renamed.
      // Otherwise `mv ~/.config ~/old; mkdir -p ~/.config/stage` would replace the configuration.
      for (std::string way(parent_of(config)); way != path; way = std::string(parent_of(way))) {
        settings.writable.push_back(way);
      }
    }
  }
}

}  // namespace stage::run
