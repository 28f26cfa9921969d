#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "observe/event_queue.h"
#include "observe/path_table.h"
#include "observe/rule_table.h"

namespace stage::observe {

// What a mount has counted: requests add to it, and the Saver reads it.
struct Tables {
  // `ids` are the rules' ids, and must end with kStageRule.
  Tables(std::vector<std::string> ids, size_t path_limit)
      : rule_ids(std::move(ids)), paths(path_limit), rules(rule_ids.size()) {}

  EventQueue events;
  const std::vector<std::string> rule_ids;
  PathTable paths;
  RuleTable rules;
  std::atomic<uint64_t> overflow_hits = 0;
};

}  // namespace stage::observe
