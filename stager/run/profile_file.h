#pragma once

#include <string>
#include <vector>

// Reads profiles and config.json into a list of entries. What an entry means is profile.cpp's business.
namespace stage::run {

// When the entries of a "when" or "hook" block count. Each part that is there must hold.
struct Condition {
  std::vector<std::string> set;        // one of these variables is set, and not to 0 or false
  std::vector<std::string> given;      // the command line has one of these words
  std::vector<std::string> not_given;  // and none of these
  bool confined = false;               // the isolation is not none
  bool checkpoints = false;            // checkpoints are on

  bool is_empty() const { return set.empty() && given.empty() && not_given.empty() && !confined && !checkpoints; }
};

// One value of one key, as it was written.
struct Entry {
  std::string key;   // as the manual spells it
  std::string file;  // for a key that maps files to values
  std::string value;
  bool clears = false;  // null, which drops the key's earlier values
  Condition condition;

  std::string source;  // a file's path, or a built-in profile's name
  int line = 0;
  bool is_built_in = false;
  bool is_default = false;  // from config.json

  // "built-in claude", or "FILE:LINE".
  std::string origin() const;
};

// The entries of one profile, or of one section of config.json.
using Section = std::vector<Entry>;
// A later section overrides the earlier ones.
using Sections = std::vector<Section>;

// The sections of the user's profile of that name, or else of the built-in one. The sections that it extends come
// first. Empty if there is no such profile. Here and below, a bad file is a usage error.
Sections read_named_profile(const std::string& name);
Sections read_profile_file(const std::string& path);
Sections read_built_in_profile(const std::string& name);
// What config.json has for all workspaces, then for this one.
Sections read_config(const std::string& workspace);

std::vector<std::string> built_in_profile_names();
// The names of the built-in profiles and of the user's own, sorted.
std::vector<std::string> profile_names();
// True for a key whose value is an object with a member for each file.
bool maps_files(const std::string& key);
// True if --profile and "extends" take this for a file.
bool is_profile_path(const std::string& name);

}  // namespace stage::run
