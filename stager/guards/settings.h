#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"

// Knows the guarded settings files of agents and hook managers, and finds the scripts that they name.
namespace stage::stager {

class SettingsFiles {
 public:
  SettingsFiles();

  // True if a file at this workspace path is such a settings file.
  bool includes(std::string_view path) const { return patterns_->holds(path, false); }
  // A quick test that rules most names out, for a file in a directory that is not itself guarded.
  static bool may_have_name(std::string_view name);
  // The scripts that a settings file runs, in the form that scripts_run_by() gives.
  std::vector<std::string> scripts_in(std::string_view path, std::string_view text) const;

 private:
  std::unique_ptr<policy::Guards> patterns_;
  std::vector<std::string_view> keys_;  // for each pattern, the keys to read; empty for a shell script
};

// What the values of some keys run, at any depth of a JSON, YAML or TOML text. `keys` has spaces between them. It looks
// only for `key: value` and `key = value`, so comments, trailing commas and mistakes elsewhere do not stop it.
std::vector<std::string> scripts_under_keys(std::string_view text, std::string_view keys);

}  // namespace stage::stager
