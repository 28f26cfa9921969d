#pragma once

#include <string_view>

#include "stager/run/request.h"

namespace stage::cli {

// Says what the request's profile opens and adds, unless `quiet`, and warns of what the agent will lack. Each message
// starts with `lead`.
void introduce(const run::RunRequest& request, std::string_view lead, bool quiet);

}  // namespace stage::cli
