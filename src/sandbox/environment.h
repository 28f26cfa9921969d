#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/hosts.h"

namespace stage::sandbox {

// True for a name like API_KEY.
bool sounds_secret(std::string_view key);

// The command's environment, and the description of it that goes into a bundle, which has names but never values.
class Environment {
 public:
  // Starts with the host's values of the ten variables that a terminal program needs or, with `inherit`, with all of
  // the host's variables.
  explicit Environment(bool inherit = false);

  // KEY passes the host's value on, if there is one; KEY=VALUE sets it. Throws a usage error.
  void project(std::string_view assignment);
  // Sets a variable that the sandbox itself needs.
  void inject(const std::string& key, std::string value);
  // Sets a git option through GIT_CONFIG_COUNT, which overrides git's configuration files.
  void set_in_git(const std::string& key, std::string value);
  void inject_proxy(const AllowedHosts& hosts);

  std::optional<std::string> value(const std::string& key) const;
  std::vector<std::string> assignments() const;

  bool inherits() const { return inherits_; }
  // The ten default variables, then those of project() in the order given.
  const std::vector<std::string>& projected_keys() const { return projected_; }
  const std::vector<std::string>& injected_keys() const { return injected_; }
  // Replaces each value that may be a secret with ${NAME}. That covers the variables that were passed with --env, and
  // inherited variables whose names sound secret.
  std::string redact(std::string text) const;

 private:
  bool inherits_;
  std::map<std::string, std::string> values_;
  std::vector<std::string> projected_;
  std::vector<std::string> injected_;
  std::map<std::string, std::string> secrets_;
};

}  // namespace stage::sandbox
