#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "stager/pack/format/archive_writer.h"
#include "store/stage.h"

namespace stage::pack {

struct PackOptions {
  policy::Rules rules;  // the rules in force now
  std::string task;
  bool includes_ignored = false;
  bool includes_secrets = false;
  bool includes_home = false;
};

// What a pack holds.
struct Summary {
  size_t changes = 0;
  size_t commits = 0;
  size_t checkpoints = 0;
  size_t runs = 0;
  std::string base;                                           // the base's commit, if it has one
  std::vector<std::pair<std::string, std::string>> left_out;  // what and why; not yet escaped for a terminal
  std::vector<std::string> warnings;                          // escaped for a terminal
};

// Writes the stage as a pack. A mounted stage gets a checkpoint first, and the caller must have had its counters saved.
Summary write_pack(const store::Stage& stage, const PackOptions& options, const Sink& sink);

}  // namespace stage::pack
