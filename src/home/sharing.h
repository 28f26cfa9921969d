#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/stage.h"

namespace stage::home {

// Two values of Rule::source that give a rule of the home view a special meaning.
constexpr std::string_view kAgentSecret = "an agent's secret";   // `deny`, except for a run whose Sharing names it
constexpr std::string_view kToolSettings = "a tool's settings";  // `warn`, and the file is shown without its tokens

// The files that one run shares with the real home. Paths are relative to $HOME, and lead through no symlink.
struct Sharing {
  enum class Kind {
    none,
    login,     // staged while it is written, and carried to the real home once it is complete
    lock,      // a lock file or directory of the agent's, for a login or a kept file
    kept,      // written directly in the real home, as conversations are
    database,  // a kept SQLite file: staged, and carried at the run's end, since locks do not pass through a view
  };

  struct Login {
    std::string path;
    std::string target;  // the real file's absolute path; it is elsewhere if the user has made `path` a symlink
    bool operator==(const Login&) const = default;
  };

  // An SQL query that finds the settings in a kept database: see database_check.h.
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
  // Patterns for the kept paths. Each covers what is under it, may hold shell wildcards, and matches only a directory
  // if it ends in a slash.
  std::vector<std::string> kept;
  std::vector<std::string> secrets;  // the patterns of the kAgentSecret rules that do not apply to this run
  std::vector<Check> checks;
};

std::string encode(const Sharing& sharing);
Sharing decode_sharing(std::string_view bytes);

// These read and extend the stored list of what the stage's runs have shared, so that the files of a killed run can
// still be carried. Only the holder of the journals' lock may extend it.
Sharing shared_so_far(const store::Stage& stage);
void remember_sharing(const store::Stage& stage, const Sharing& sharing);

// These pass warnings from a server, which has no terminal, to the next verb. take_notes() removes those that it
// returns.
void leave_note(const store::Stage& stage, const std::string& line);
std::vector<std::string> take_notes(const store::Stage& stage);

}  // namespace stage::home
