#pragma once

#include "base/json_writer.h"
#include "cli/report/policy_flags.h"

// What `policy show` and `policy check` share.
namespace stage::cli {

// With flags, the rules that a mount with them would have. Without, those of the mounted view, else today's.
policy::Rules rules_to_show(Context& context, const PolicyFlags& flags);
void write_rule(JsonWriter& json, const policy::Rule& rule);

}  // namespace stage::cli
