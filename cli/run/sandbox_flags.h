#pragma once

#include "cli/context.h"
#include "cli/verb.h"
#include "stager/run/sandbox_options.h"

namespace stage::cli {

// The flags that `run` and `race` share, apart from the view's.
void declare_sandbox_flags(Arguments& arguments, run::SandboxOptions& options);

// The result refers to `context`.
run::Invoker invoker_of(Context& context);

}  // namespace stage::cli
