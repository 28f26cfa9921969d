#pragma once

#include <string>

#include "stager/bundle/record.h"
#include "stager/run/request.h"

// What the sandbox hid from a command, and the flag that shows it.
namespace stage::run {

// One line on why the command could not be executed. Empty if it would fail outside the sandbox too.
std::string why_unexecutable(const RunRequest& request, const store::Stage& stage);

// For a command that ran and failed: a line for each hidden thing that it tried to use, or may have.
std::string hidden_from_failure(const RunRequest& request, const bundle::RunRecord& record, const store::Stage& stage);

}  // namespace stage::run
