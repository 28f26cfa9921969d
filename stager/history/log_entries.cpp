#include "stager/history/log_entries.h"

#include <algorithm>

namespace stage::stager {

std::vector<LogRow> log_entries(const std::vector<layer::Mark>& marks, const std::map<uint32_t, StepSize>& steps,
                                std::vector<store::Run> runs) {
  std::vector<LogRow> entries;
  for (const layer::Mark& mark : marks) {
    if (steps.contains(mark.id)) entries.push_back({mark.time.unix_ms(), mark, std::nullopt, steps.at(mark.id)});
  }
  std::map<uint32_t, LogRow*> unclaimed;
  for (LogRow& entry : entries) unclaimed[entry.mark->id] = &entry;
  std::vector<store::Run> without_mark;
  for (store::Run& run : runs) {
    if (const auto end = unclaimed.extract(run.mark.value_or(0))) {
      end.mapped()->run = std::move(run);
    } else {
      without_mark.push_back(std::move(run));
    }
  }
  for (const store::Run& run : without_mark) {
    const int64_t time = run.ended_ms.value_or(run.started_ms);
    const auto later =
        std::find_if(entries.begin(), entries.end(), [&](const LogRow& entry) { return entry.time_ms > time; });
    entries.insert(later, {time, std::nullopt, run});
  }
  return entries;
}

}  // namespace stage::stager
