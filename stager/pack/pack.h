#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "stager/pack/format/archive_writer.h"
#include "store/stage.h"

namespace stage::pack {

struct PackOptions {
  policy::Rules rules;  // those in force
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
  std::string base;                                           // the commit, if it has one
  std::vector<std::pair<std::string, std::string>> left_out;  // what and why; neither is printable yet
  std::vector<std::string> warnings;                          // safe for a terminal
};

// Writes the stage as a pack. A mounted one gets a checkpoint first, and its counters must have been flushed.
Summary write_pack(const store::Stage& stage, const PackOptions& options, const Sink& sink);

}  // namespace stage::pack
