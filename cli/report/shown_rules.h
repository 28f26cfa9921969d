#pragma once

#include "base/json_writer.h"
#include "cli/report/policy_flags.h"

// What `policy show` and `policy check` share.
namespace stage::cli {

// With policy flags, the rules that a mount with those flags would have. Without any, the rules of the mounted view, or
// today's rules if none is mounted.
policy::Rules rules_to_show(Context& context, const PolicyFlags& flags);
void write_rule(JsonWriter& json, const policy::Rule& rule);

}  // namespace stage::cli
