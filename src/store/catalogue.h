#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "store/database.h"
#include "store/stage.h"

// The records of one stage: its mounts, runs, ledger, counters and events. docs/reports.md describes the tables.
// Staged files never depend on it. Times are milliseconds since 1970.
namespace stage::store {

// One server process, from its start to its end.
struct Mount {
  enum class State { live, ended, abrupt };

  int64_t number = 0;  // what counters and events refer to
  std::string id;
  std::string observe;  // "fast" or "exact"
  std::string encoded_rules;
  int64_t started_ms = 0;
  std::optional<int64_t> ended_ms;
  State state = State::live;
  uint64_t overflow_hits = 0;
  uint64_t dropped_events = 0;
};

// A set of rules that one or more mounts were given.
struct Policy {
  std::string encoded_rules;
  int64_t last_mount = 0;
};

struct Run {
  std::string id;            // from new_run_id()
  std::string kind = "run";  // or "mount"
  std::string mount_id;      // empty if it never got a view
  std::string command;       // as one would type it; empty for a mount
  int64_t started_ms = 0;
  std::optional<int64_t> ended_ms;
  // This is "running", and later a word for how the run ended. A run that is still "running" after its server has gone
  // is read as "abrupt".
  std::string state = "running";
  std::optional<int> exit_code;
  // This is computed on reading and not saved. It is true if another run shares the mount, and so its counters.
  bool overlapping = false;
  std::optional<uint32_t> mark;  // the layer::Mark that ended it
};

std::string new_run_id();

struct LedgerEntry {
  std::string action;   // "apply", "undo", "discard" or "restore"
  std::string summary;  // "3 changes", "the apply of 3 changes"
  std::vector<std::string> paths;
  std::string user;  // add_to_ledger() sets this and the time
  int64_t time_ms = 0;
};

// Selects one of a stage's three catalogue files. The last two hold only mounts, counters and events.
enum class Book {
  workspace,
  home,  // of the layer over $HOME; its mounts have the same ids as the workspace's
  own,   // of the user's own programs, in a view that runs use
};
inline Book book_of(Volume volume) {
  return volume == Volume::home ? Book::home : Book::workspace;
}
// The name of that catalogue's file in the stage's directory.
std::string_view file_of(Book book);

// A connection to one catalogue. SQLite does not survive fork(2), so close it before one.
class Catalogue {
 public:
  // Creates the file if it is missing. A stage that does not exist gets an empty catalogue in memory. A newer format is
  // left untouched, and throws Error with cause ENOTSUP.
  explicit Catalogue(const Stage& stage, Book book = Book::workspace);

  Database& database() { return database_; }

  // Each list is oldest first.
  std::vector<Mount> mounts();
  std::vector<Run> runs();
  // The rules of one mount, or of all mounts, in the order of their first use.
  std::vector<Policy> policies(const std::string& mount_id = {});
  std::vector<LedgerEntry> ledger();

  std::optional<int64_t> time_of_last_action();  // the time of the ledger's last entry

  // Adds the run, or replaces the one with its id.
  void save_run(const Run& run);
  // `id` may be "last". Throws Error if there is no such run.
  Run find_run(std::string_view id);
  // A bundle may be stored without its list of changes, which `change_list` then holds in compact form.
  void save_bundle(const std::string& run_id, std::string_view text, std::string_view change_list = {});
  std::optional<std::string> bundle(const std::string& run_id);
  std::optional<std::string> change_list(const std::string& run_id);
  // A cache of the SHA-256 of large files. The key identifies one version of one file.
  std::optional<std::string> known_hash(std::string_view version);
  void remember_hash(std::string_view version, std::string_view hash);
  // Removes the runs and mounts that ended at that time or before, with their bundles, counters and events, and gives
  // their space back. The ledger stays. Returns how many runs went.
  size_t remove_runs_until(int64_t time_ms);
  void add_to_ledger(const LedgerEntry& entry);

 private:
  bool has_later_tables();

  Stage stage_;
  Database database_;
};

// For verbs whose real work is on the staged files: a catalogue that is damaged, locked or on a full disk does not stop
// them. Returns what went wrong, for a warning. A newer format is still thrown.
std::optional<Error> try_catalogue(const Stage& stage, const std::function<void(Catalogue&)>& use,
                                   Book book = Book::workspace);

}  // namespace stage::store
