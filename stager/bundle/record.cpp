#include "stager/bundle/record.h"

#include <fmt/core.h>

#include <cstring>

#include "base/clock.h"

namespace stage::bundle {

void RunRecord::conclude() {
  if (!run.ended_ms) run.ended_ms = Time::now().unix_ms();
  if (outcome) run.exit_code = outcome->exit_code();
  run.state = run.exit_code == 0 && !failure ? "completed" : "failed";
}

std::string RunRecord::ending() const {
  using End = sandbox::Outcome::End;
  if (!outcome) return "was not started";
  if (outcome->end == End::exited) return fmt::format("exited with {}", outcome->number);
  if (outcome->end == End::timed_out) return "timed out";
  if (outcome->end == End::signaled) {
    const char* name = sigabbrev_np(outcome->number);
    return name != nullptr ? fmt::format("was killed by SIG{}", name)
                           : fmt::format("was killed by signal {}", outcome->number);
  }
  const bool is_missing = outcome->exit_code() == static_cast<int>(ExitCode::not_found);
  return is_missing ? "was not found" : "cannot be executed: " + errno_text(outcome->number);
}

std::vector<observe::RuleTotal> RunRecord::notable_hits() const {
  std::vector<observe::RuleTotal> hits = rules.value_or(std::vector<observe::RuleTotal>());
  std::erase_if(hits,
                [](const auto& total) { return total.id == observe::kStageRule || total.id.starts_with("fs.allow."); });
  return hits;
}

}  // namespace stage::bundle
