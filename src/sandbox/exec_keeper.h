#pragma once

#include <string_view>

#include "sandbox/plan.h"

// For each `stage exec` the keeper forks a keeper of that one command, which talks to the verb itself, so that no verb
// can hold up the run. The command gets a terminal that was made inside, and never the user's.
//
//   from the verb    terminal | start PREFIX TERM WORD..., then a parcel of the three streams | signal NUMBER
//   to the verb      for "terminal", a parcel of its two ends | stopped SIGNAL | ended WAIT_STATUS
//   from the child   as in keeper.h
namespace stage::sandbox {

// Runs in a child of the keeper.
[[noreturn]] void keep_exec(const Plan& plan, std::string_view host_namespaces, int connection);

}  // namespace stage::sandbox
