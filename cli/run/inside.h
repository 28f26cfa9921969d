#pragma once

#include <string>

#include "cli/context.h"
#include "sandbox/environment.h"

// How `stage` inside a sandbox knows which stage it is in.
namespace stage::cli {

// `workspace` is where the command finds the view.
void name_own_stage(sandbox::Environment& environment, const store::Stage& stage, const std::string& workspace);

// A usage error if -s, -C or --new means another stage, which cannot be reached from inside. Does nothing outside.
void require_own_stage(const Context& context);

}  // namespace stage::cli
