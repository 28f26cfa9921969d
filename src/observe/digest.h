#pragma once

#include <bitset>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "observe/queries.h"

// Summarizes observations for the table and the HTML page.
namespace stage::observe {

using OpSet = std::bitset<kOpCount>;

// True for an operation that reveals only a name and its attributes, and no contents.
bool only_looks(Op op);
// Returns the operations' names, as in "lookup open read".
std::string names_of(const OpSet& ops);

// What happened to one path, over all operations.
struct Activity {
  explicit Activity(std::span<const OpCounters> ops);

  bool was_changed() const { return changes.any(); }

  Counters total;
  uint64_t opens = 0;  // the opens that succeeded
  bool was_read = false;
  OpSet all;
  OpSet changes;  // the operations that changed something
};

// The hits of one program on one path under one rule, if they were denied, asked about or warned of.
struct Alert {
  std::string path;
  std::string rule;
  std::string program;
  std::string_view verdict;
  int pid = 0;  // the pid of the first hit
  int64_t first_ms = 0;
  uint64_t hits = 0;
  OpSet ops;
  bool reached_content = false;  // true if more than a lookup or stat succeeded
  bool all_failed = true;
  bool was_read = false;
  bool was_changed = false;

  bool is_notable() const { return verdict == "denied" || reached_content; }
  // Returns what happened in plain words: "read", "changed", "looked up". For a denial it is what was tried.
  std::string action() const;
};

// Returns the alerts, the most important first. Each rule's first alert comes before any rule's second, so that a short
// list leaves no rule out.
std::vector<Alert> alerts_of(Observations& observations);
std::vector<Alert> alerts_among(const std::function<void(const AlertVisitor&)>& for_each_alert);
// Like alerts_of(), but without the warnings about names that were only looked up, of which $HOME has many.
std::vector<Alert> notable_alerts_of(Observations& observations);

// Sums paths by directory, to fit a table into a few rows.
class Rollup {
 public:
  struct Sum {
    Sum& operator+=(const Sum& other);

    uint64_t paths = 0;
    uint64_t bytes = 0;
    uint64_t requests = 0;
    OpSet ops;
  };
  struct Row {
    std::string name;  // "a/b" for a path, "a/" for all under it, and "a/*" for what is directly in it
    Sum sum;
  };

  explicit Rollup(size_t most_rows) : most_rows_(most_rows) {}

  void add(const std::string& path, const Sum& sum);
  size_t most_rows() const { return most_rows_; }
  const Sum& total() const { return total_; }
  // Returns a row for each path if there are few enough. Otherwise it finds the deepest directory that holds all paths,
  // and returns a row for each of its children, the largest first. There may be more of those than `most_rows`.
  std::vector<Row> rows() const;

 private:
  struct Directory {
    Sum sum;
    std::string first_path;
    std::string_view common;  // in rows(): the deepest directory that holds all paths of this row
  };

  size_t most_rows_;
  Sum total_;
  std::vector<Row> first_paths_;
  std::map<std::string, Directory, std::less<>> directories_;
};

}  // namespace stage::observe
