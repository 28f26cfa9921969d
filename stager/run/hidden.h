#pragma once

#include <string>

#include "stager/bundle/record.h"
#include "stager/run/request.h"

// What the sandbox hid from a command, and the flag that shows it.
namespace stage::run {

// For a command that could not be executed, in one line. Empty if it would fail outside too.
std::string why_unexecutable(const RunRequest& request, const store::Stage& stage);

// For one that failed: a line for each hidden thing that it reached for, or may have.
std::string hidden_from_failure(const RunRequest& request, const bundle::RunRecord& record, const store::Stage& stage);

}  // namespace stage::run
