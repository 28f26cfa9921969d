#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Git's configuration files, as git-config(1) describes them. `git config` and libgit2 both pass over an include whose
// file is missing or whose condition does not hold today, and a guard must know of those too.
namespace stage::stager {

struct ConfigEntry {
  std::string key;                   // "filter.LFS.clean": section and name in lower case, the subsection as written
  std::optional<std::string> value;  // nothing for a name that stands alone, which means true
  std::string file;                  // absolute; empty if it is from the environment
  bool is_conditional = false;       // it was reached through an includeIf, and so may not be in force
};

// Sets `key` and `value`. A line that git would refuse is passed over.
std::vector<ConfigEntry> parse_config(std::string_view text);
// The last value that one file gives to a key, whatever its includes say.
std::optional<std::string> value_in_config(std::string_view text, std::string_view key);

struct Config {
  struct File {
    std::string path;         // absolute, as git would open it; it need not exist
    std::string included_by;  // empty for one that git reads unasked
  };

  std::vector<File> files;
  std::vector<ConfigEntry> entries;  // in git's order, so that the last of a key wins
};

// Gives a file's bytes, or nothing for one that cannot be read.
using ReadFile = std::function<std::string(const std::string& path)>;

// The system's and the user's configuration, then a repository's, with all that they include under any condition.
// Both directories are empty for no repository.
Config read_config(const std::string& git_directory, const std::string& common_directory, const ReadFile& read);

// A path from the configuration, made absolute: `~` and `~user` are expanded, and a relative one starts at `base`.
// Nothing if it is empty, or names a home that is not known.
std::optional<std::string> config_path(std::string_view value, std::string_view base);
// A file in the user's own git directory, usually ~/.config/git.
std::string user_git_file(std::string_view name);
bool is_true(const std::optional<std::string>& value);

}  // namespace stage::stager
