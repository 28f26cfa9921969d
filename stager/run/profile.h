#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stager/run/profile_file.h"
#include "stager/run/settings.h"

namespace stage::run {

// For each JSON or TOML file, some of its keys: names with dots between them, where * is any name.
using KeysOfFiles = std::map<std::string, std::vector<std::string>>;

// An option that is in force, and the entry that it came from.
struct Option {
  std::string value;  // with its variables expanded, and without what may be a secret
  Entry entry;
  bool is_pending = false;  // it depends on a command line, and none was given
};

// The options for one command: its agent's profile, and the user's defaults. Paths are absolute.
struct Profile {
  std::string name;  // empty if there are only defaults
  Settings settings;
  std::vector<std::string> args;  // they go after the program's name
  std::optional<Entry> base;

  // Files in $HOME that hold a login and nothing else. A change to one reaches the real home.
  std::vector<std::string> logins;
  // If a changed login file contains one of these texts, it holds more than a login (a command to run, say), and stays
  // in the stage.
  std::vector<std::string> login_refuses;
  // Logins inside files of settings. A change to just these keys reaches the real home.
  KeysOfFiles login_keys;
  // Paths in $HOME that hold conversations and are written to the real home. They need not exist. One that ends in a
  // slash is a directory.
  std::vector<std::string> keep;
  // For each kept SQLite database, the queries that list the settings in it. If the run has added a setting, the
  // database stays in the stage.
  std::map<std::string, std::vector<std::string>> keep_checks;
  // Files that no other agent may read, besides the logins. Changes to them stay in the stage.
  std::vector<std::string> secrets;
  // Where the agent notes the answers to its first-run questions, which all stages share.
  KeysOfFiles answers;
  // The files to write into the stage's home, with their contents. `unwanted_files` are those whose condition does not
  // hold this time; a copy that an earlier run wrote is removed.
  std::map<std::string, std::string> files, unwanted_files;

  std::vector<std::string> read_variables;    // the agent would read these, which are set outside
  std::set<std::string> directory_variables;  // those that move the agent's own files
  sandbox::AllowedHosts background_hosts;     // the agent calls them by itself, and works without them

  std::vector<Option> options;  // in the order in which they count
};

// The facts about one run that decide which of a profile's conditional entries apply.
struct Occasion {
  std::optional<std::vector<std::string>> command;
  // What the command line's flags have set.
  std::optional<std::string> isolation;
  bool sets_network = false;
  std::vector<std::string> environment;
  bool without_checkpoints = false;
};

// `name` is a profile's name or the absolute path of its file; with none there are only config.json's defaults. Nothing
// if there is no profile of that name. A bad file is a usage error.
std::optional<Profile> load_profile(const std::optional<std::string>& name, const std::string& workspace,
                                    const Occasion& occasion);
// The built-in profiles, with only the paths of their logins, secrets and conversations filled in.
std::vector<Profile> built_in_profiles();

}  // namespace stage::run
