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
  // Returns a sentence for each thing that could not be observed. There is always at least one.
  std::vector<std::string> limits() const;
  // Returns the alerts, the most important first. Those of the home directory are among them, as "~/PATH".
  std::vector<Alert> alerts() const;
  // Returns a rule's pattern, or "" if it has none.
  std::string_view pattern_of(std::string_view rule) const;

  Observations& observations;
  std::string stage;
  std::string workspace;
  std::vector<store::Run> runs;  // the runs of the selected mounts
  std::vector<store::LedgerEntry> ledger;
  StringMap<std::string> patterns;  // by rule id; lists several if the mounts used one id for different rules
  const Report* home = nullptr;     // the report on the layer over $HOME, whose `workspace` is that directory
  std::string filter_text;          // such as "rule fs.warn, under src"; empty if there is no filter
  size_t alerts_outside_filter = 0;
  bool has_users_apart = false;  // true if the user's own programs have used a run's view
};

struct TableOptions {
  bool all = false;  // if false, the table is cut to fit a screen
  bool color = false;
};

void write_table(const Report& report, const TableOptions& options, const Sink& sink);
void write_event_table(const Report& report, const TableOptions& options, const Sink& sink);
// Formats one line of the event table, with its newline.
std::string event_line(const Event& event, bool color);

void write_json(const Report& report, bool with_events, const Sink& sink);
void write_csv(const Report& report, const Sink& sink);
void write_event_csv(const Report& report, const Sink& sink);

struct ChangedFile {
  std::string path;
  std::string old_path;   // empty unless the file was renamed
  std::string_view kind;  // "added", "modified", "deleted" or "renamed"
  std::string patch;      // escaped for a terminal
  bool is_cut = false;    // true if the page has no room for the whole patch
  bool is_guarded = false;
  std::string guard_reason;  // empty if the file is guarded for its name alone
};

// A checkpoint, with the changes since the one before it.
struct Checkpoint {
  int64_t time_ms = 0;
  std::string ref;
  std::string label;
  std::vector<ChangedFile> files;  // only the first few of `file_count`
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
  std::string summary;  // a summary of the staged changes
  std::vector<ChangedFile> files;
  std::vector<ChangedFile> guarded;
  std::vector<ShownCommit> commits;
  std::vector<std::string> remarks;
};

void write_html(const Report& report, const Review& review, const Sink& sink);

}  // namespace stage::observe
