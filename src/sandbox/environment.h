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

// The command's environment, and the account of it that a bundle gives: names, never values.
class Environment {
 public:
  // Starts with the host's values of the ten keys that a terminal program needs, or with all of the host's.
  explicit Environment(bool inherit = false);

  // KEY passes the host's value on, if there is one; KEY=VALUE sets it. Throws a usage error.
  void project(std::string_view assignment);
  // For what the sandbox itself needs.
  void inject(const std::string& key, std::string value);
  // Gives a setting of git's a value that goes before those in its files.
  void set_in_git(const std::string& key, std::string value);
  void inject_proxy(const AllowedHosts& hosts);

  std::optional<std::string> value(const std::string& key) const;
  std::vector<std::string> assignments() const;

  bool inherits() const { return inherits_; }
  // The ten, then the others in the order given.
  const std::vector<std::string>& projected_keys() const { return projected_; }
  const std::vector<std::string>& injected_keys() const { return injected_; }
  // Replaces each value that may be a secret by its name: those that were asked for, and inherited ones by their name.
  std::string redact(std::string text) const;

 private:
  bool inherits_;
  std::map<std::string, std::string> values_;
  std::vector<std::string> projected_;
  std::vector<std::string> injected_;
  std::map<std::string, std::string> secrets_;
};

}  // namespace stage::sandbox
