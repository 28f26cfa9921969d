#pragma once

#include <functional>
#include <string>
#include <vector>

#include "observe/counters.h"
#include "stager/pack/fleet_report.h"

// What a report over many tasks covers: which files, and which of their rows.
namespace stage::pack {

struct FleetInput {
  std::string typed;  // the file, as the user would write it
  std::string
      name;  // what to call its task if the file gives no name: the file's own name if that is unique, else `typed`
};

// The packs and bundles that the arguments name; a directory stands for all that are under it. `absolute` resolves an
// argument, and `output` is the report's own file, which must not be among them.
std::vector<FleetInput> find_inputs(const std::vector<std::string>& arguments,
                                    const std::function<std::string(const std::string&)>& absolute,
                                    const std::string& output);

// Spells out rule ids and classes, so that "warn" becomes "fs.warn". Any other word is a usage error.
std::vector<std::string> rule_names(const std::vector<std::string>& typed);

// Which rows of a task a report shows. An empty list selects everything.
struct RowFilter {
  std::vector<std::string> paths;
  std::vector<observe::Op> ops;
  std::vector<std::string> rules;  // as rule_names() gives them

  bool selects(const std::string& path, const std::string& op, const TaskRow& row) const;
};

}  // namespace stage::pack
