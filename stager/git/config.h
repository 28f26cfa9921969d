#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A parser for git's configuration files, as git-config(1) describes them. We cannot use `git config` or libgit2: both
// skip an include whose file is missing or whose condition is false today, and the guard rules must cover those files
// too.
namespace stage::stager {

struct ConfigEntry {
  std::string key;                   // "filter.LFS.clean": section and name in lower case, the subsection as written
  std::optional<std::string> value;  // nullopt for a name without "=", which means true
  std::string file;                  // the absolute path of its file; empty if the entry is from the environment
  bool is_conditional = false;       // it was reached through an includeIf, and so may not be in force
};

// Parses one file, and fills only `key` and `value` of each entry. A line that git would refuse is skipped.
std::vector<ConfigEntry> parse_config(std::string_view text);
// Returns the last value that the text gives to `key`. Includes are not followed.
std::optional<std::string> value_in_config(std::string_view text, std::string_view key);

struct Config {
  struct File {
    std::string path;         // absolute, as git would open it; it need not exist
    std::string included_by;  // the file that includes it; empty for a file that git reads by default
  };

  std::vector<File> files;
  std::vector<ConfigEntry> entries;  // in the order that git reads them, so the last entry of a key wins
};

// Returns a file's bytes, or "" if it cannot be read.
using ReadFile = std::function<std::string(const std::string& path)>;

// Reads the system's, the user's and then the repository's configuration, with every file that they include under any
// condition. Pass empty directories if there is no repository.
Config read_config(const std::string& git_directory, const std::string& common_directory, const ReadFile& read);

// Makes a path from the configuration absolute: `~` and `~user` are expanded, and a relative path starts at `base`.
// Returns nullopt if the value is empty, or names an unknown home directory.
std::optional<std::string> config_path(std::string_view value, std::string_view base);
// Returns the path of a file in the user's git configuration directory, usually ~/.config/git.
std::string user_git_file(std::string_view name);
bool is_true(const std::optional<std::string>& value);

}  // namespace stage::stager
