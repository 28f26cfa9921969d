#pragma once

#include "base/json_writer.h"
#include "stager/bundle/evidence.h"

// Writes the two lists of a bundle that have an entry for each rule. Each function adds one member to the JSON object
// that is open.
namespace stage::bundle {

// Writes `operation`: the command, and the rules that it ran under.
void write_operation(JsonWriter& json, const Evidence& evidence);
// Writes `rules`, the counters of each rule, into `run_observation`.
void write_rule_counters(JsonWriter& json, const Evidence& evidence);

}  // namespace stage::bundle
