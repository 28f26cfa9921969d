#pragma once

#include "base/json_writer.h"
#include "stager/bundle/evidence.h"

// The two lists of a bundle that have an entry for each rule. Each writes one member of the object that is open.
namespace stage::bundle {

// `operation`: what was asked for, and under which rules.
void write_operation(JsonWriter& json, const Evidence& evidence);
// `rules` of `run_observation`.
void write_rule_counters(JsonWriter& json, const Evidence& evidence);

}  // namespace stage::bundle
