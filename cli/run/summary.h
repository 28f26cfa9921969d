#pragma once

#include <functional>
#include <string>

#include "cli/run/record.h"
#include "cli/run/request.h"

namespace stage::cli {

// How to type a verb for the run's stage; null if the stage was thrown away.
using CommandFor = std::function<std::string(const std::string& verb)>;

// On standard error: how the run ended, what changed, the rules that were hit, the hosts that were refused, and what
// to type next.
void say_summary(const RunRequest& request, const RunRecord& record, const CommandFor& command_for);
// Why a command could not be executed, and the remedy.
void say_unexecutable(const RunRequest& request, const RunRecord& record);

// Hits on `deny`, `ask`, `readonly` and `warn` rules.
std::vector<observe::RuleTotal> notable_hits(const RunRecord& record);

}  // namespace stage::cli
