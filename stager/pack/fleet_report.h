#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "stager/pack/findings.h"
#include "stager/pack/format/archive_writer.h"

// One report over many tasks. Each task is written as it comes, and only totals stay in memory.
namespace stage::pack {

// For each Finding, the paths of one task that have it, with their rules.
using Findings = std::array<std::map<std::string, std::set<std::string>>, kFindingCount>;
Findings findings_of(const Task& task);

struct Damaged {
  std::string source;
  std::string reason;  // the rest of a sentence that starts with `source`; escaped for a terminal
};

struct FleetTotals {
  struct Path {
    size_t tasks = 0;
    std::array<size_t, kFindingCount> tasks_with{};
    std::map<std::string, observe::Counters> ops;
  };

  void add(const Task& task, const Findings& findings);
  // Returns a line such as "1,000 tasks: 3 read a secret, 12 were refused something, 1 changed a guarded file".
  std::string headline() const;
  // Returns a sentence for each thing that could not be observed.
  std::vector<std::string> limits() const;
  // Returns the paths with that finding, each with its number of tasks, the most frequent first.
  std::vector<std::pair<size_t, std::string_view>> paths_with(Finding finding) const;

  size_t tasks = 0;
  std::array<size_t, kFindingCount> tasks_with{};
  size_t tasks_without_opens = 0;
  size_t incomplete_tasks = 0;
  std::map<std::string, Path> paths;  // by path, converted to valid UTF-8
  std::map<std::string, observe::Counters> rules;
  std::vector<Damaged> damaged;
};

class FleetWriter {
 public:
  virtual ~FleetWriter() = default;

  // `source` is the task's file, or empty for a stage.
  virtual void add(const Task& task, const std::string& source, const Findings& findings) = 0;
  virtual void finish(const FleetTotals& totals) = 0;
};

// Without `all`, the table and the page name only the first few paths of a task.
std::unique_ptr<FleetWriter> fleet_table(Sink sink, bool all);
std::unique_ptr<FleetWriter> fleet_json(Sink sink);
std::unique_ptr<FleetWriter> fleet_csv(Sink sink);
std::unique_ptr<FleetWriter> fleet_page(Sink sink, bool all);

}  // namespace stage::pack
