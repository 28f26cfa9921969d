#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/stage.h"

namespace stage::home {

// The sources of the home view's rules that mean more than their class.
constexpr std::string_view kAgentSecret = "an agent's secret";   // `deny`, but not to a run whose Sharing names it
constexpr std::string_view kToolSettings = "a tool's settings";  // `warn`, and shown without their tokens

// What one run shares with the real home. Paths are those of the home volume, and lead through no symlink.
struct Sharing {
  enum class Kind {
    none,
    login,     // staged while it is written, and carried once it is whole
    lock,      // what an agent makes to have a login or a kept file to itself
    kept,      // written in the real home
    database,  // a kept SQLite file. Locks do not pass through a view, so it is staged, and carried when the run ends
  };

  struct Login {
    std::string path;
    std::string target;  // the real file, as an absolute path; it differs if the user has made `path` a symlink
    bool operator==(const Login&) const = default;
  };

  // A query for the settings in a kept database.
  struct Check {
    std::string path;
    std::string query;
    bool operator==(const Check&) const = default;
  };

  Kind kind_of(std::string_view path, bool is_directory) const;
  bool has_paths() const { return !logins.empty() || !kept.empty(); }
  void add(const Sharing& other);

  std::vector<Login> logins;
  std::vector<std::string> login_refuses;
  // Each covers what is under it. A name may hold the shell's wildcards, and a last slash stands for a directory.
  std::vector<std::string> kept;
  std::vector<std::string> secrets;  // the patterns of the kAgentSecret rules that do not bind this run
  std::vector<Check> checks;
};

std::string encode(const Sharing& sharing);
Sharing decode_sharing(std::string_view bytes);

// What the stage's runs have shared so far, so that what a killed one left can still be carried. Only the holder of the
// journals' lock adds to it.
Sharing shared_so_far(const store::Stage& stage);
void remember_sharing(const store::Stage& stage, const Sharing& sharing);

// Warnings for the user, from a server that has no terminal. Taking them removes them.
void leave_note(const store::Stage& stage, const std::string& line);
std::vector<std::string> take_notes(const store::Stage& stage);

}  // namespace stage::home
