#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "stager/history/steps.h"
#include "store/catalogue.h"

namespace stage::stager {

// One row of `stage log`: a checkpoint, a run with the checkpoint that ended it, or a run that has no checkpoint.
struct LogRow {
  int64_t time_ms = 0;
  std::optional<layer::Mark> mark;
  std::optional<store::Run> run;
  StepSize step;
};

// Oldest first. Only the marks that are among `steps` are listed.
std::vector<LogRow> log_entries(const std::vector<layer::Mark>& marks, const std::map<uint32_t, StepSize>& steps,
                                std::vector<store::Run> runs);

}  // namespace stage::stager
