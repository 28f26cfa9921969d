#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"
#include "observe/digest.h"
#include "observe/queries.h"

// The formats of `stage report`. Names are untrusted, and each format escapes them in its own way.
namespace stage::observe {

using Sink = std::function<void(std::string_view)>;

struct Report {
  // What could not be observed, a sentence each. There is always at least one.
  std::vector<std::string> limits() const;
  // The most telling first, with those of the home directory among them as "~/PATH".
  std::vector<Alert> alerts() const;
  // Empty for a rule that has none.
  std::string_view pattern_of(std::string_view rule) const;

  Observations& observations;
  std::string stage;
  std::string workspace;
  std::vector<store::Run> runs;  // those of the selected mounts
  std::vector<store::LedgerEntry> ledger;
  StringMap<std::string> patterns;  // by rule id; all of them, if mounts gave the id to several
  const Report* home = nullptr;     // the same for the layer over $HOME, whose `workspace` is that directory
  std::string filter_text;          // "rule fs.warn, under src"; empty if it is not narrowed
  size_t alerts_outside_filter = 0;
  bool has_users_apart = false;  // the user's own programs have used a view of the runs
};

struct TableOptions {
  bool all = false;  // else it fits a screen
  bool color = false;
};

void write_table(const Report& report, const TableOptions& options, const Sink& sink);
void write_event_table(const Report& report, const TableOptions& options, const Sink& sink);
// One line of that table, with its newline.
std::string event_line(const Event& event, bool color);

void write_json(const Report& report, bool with_events, const Sink& sink);
void write_csv(const Report& report, const Sink& sink);
void write_event_csv(const Report& report, const Sink& sink);

struct ChangedFile {
  std::string path;
  std::string old_path;   // if renamed
  std::string_view kind;  // "added", "modified", "deleted" or "renamed"
  std::string patch;      // safe for a terminal
  bool is_cut = false;    // the page has no room for all of that
  bool is_guarded = false;
  std::string guard_reason;  // unless it is guarded for its name
};

// With the step that it ends.
struct Checkpoint {
  int64_t time_ms = 0;
  std::string ref;
  std::string label;
  std::vector<ChangedFile> files;  // the first of them
  size_t file_count = 0;
  size_t ignored_count = 0;
  bool changes_git = false;
};

struct ShownCommit {
  std::string id;
  std::string subject;
  std::string ref;
  bool is_guarded = false;
  std::vector<std::string> paths;
};

// What the page shows beyond the observations.
struct Review {
  std::vector<Checkpoint> checkpoints;
  std::string summary;  // of the staged changes
  std::vector<ChangedFile> files;
  std::vector<ChangedFile> guarded;
  std::vector<ShownCommit> commits;
  std::vector<std::string> remarks;
};

void write_html(const Report& report, const Review& review, const Sink& sink);

}  // namespace stage::observe
