#pragma once

#include <bitset>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "observe/queries.h"

// Observations, reduced to what the table and the page show people.
namespace stage::observe {

using OpSet = std::bitset<kOpCount>;

// True for what tells only of a name and its attributes.
bool only_looks(Op op);
// "lookup open read".
std::string names_of(const OpSet& ops);

// What happened to one path, over all operations.
struct Activity {
  explicit Activity(std::span<const OpCounters> ops);

  bool was_changed() const { return changes.any(); }

  Counters total;
  uint64_t opens = 0;  // that succeeded
  bool was_read = false;
  OpSet all;
  OpSet changes;  // those with effects
};

// The hits of one program on one path under one rule, where they were denied, asked about or warned of.
struct Alert {
  std::string path;
  std::string rule;
  std::string program;
  std::string_view verdict;
  int pid = 0;  // of the first
  int64_t first_ms = 0;
  uint64_t hits = 0;
  OpSet ops;
  bool reached_content = false;  // more than a look at the name and attributes succeeded
  bool all_failed = true;
  bool was_read = false;
  bool was_changed = false;

  bool is_notable() const { return verdict == "denied" || reached_content; }
  // In plain words: "read", "changed", "looked up". Of a denial, what was tried.
  std::string action() const;
};

// The most telling first: each rule's first alert before any rule's second, so that a short list leaves no rule out.
std::vector<Alert> alerts_of(Observations& observations);
std::vector<Alert> alerts_among(const std::function<void(const AlertVisitor&)>& for_each_alert);
// The same without the warnings about names that were only looked for, of which $HOME has many.
std::vector<Alert> notable_alerts_of(Observations& observations);

// Paths, summed by directory.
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
  // The paths themselves if they are few enough. Else the largest parts of the deepest directory that holds them all,
  // of which there may be more than `most_rows`.
  std::vector<Row> rows() const;

 private:
  struct Directory {
    Sum sum;
    std::string first_path;
    std::string_view common;  // of a part: the deepest directory that holds all of it
  };

  size_t most_rows_;
  Sum total_;
  std::vector<Row> first_paths_;
  std::map<std::string, Directory, std::less<>> directories_;
};

}  // namespace stage::observe
