#pragma once

#include <functional>
#include <string>

#include "cli/context.h"
#include "stager/bundle/record.h"
#include "stager/run/request.h"

namespace stage::cli {

// How to type a verb for the run's stage; null if the stage was thrown away.
using CommandFor = std::function<std::string(const std::string& verb)>;

// On standard error: how the run ended, what changed, the rules that were hit, the hosts that were refused, and what
// to type next.
// With `lands`, it offers to land the stage's commits.
void say_summary(const run::RunRequest& request, const bundle::RunRecord& record, const CommandFor& command_for,
                 bool lands);
// Says why the command could not be executed, and what to do about it.
void say_unexecutable(const run::RunRequest& request, const bundle::RunRecord& record, const store::Stage& stage);
// After a failure: what the sandbox hid that may have caused it, and the flags that show it.
void say_what_was_hidden(const run::RunRequest& request, const bundle::RunRecord& record, const store::Stage& stage);
// Says what the run changed in --also directories, and what work it left in the layer over $HOME, which no apply takes.
void say_work_elsewhere(const bundle::RunRecord& record, const Context& context, const store::Stage& stage,
                        bool is_throwaway);

// "38 ms", "4.2 s", "12 min 5 s".
std::string duration_text(int64_t milliseconds);

}  // namespace stage::cli
