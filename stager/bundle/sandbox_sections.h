#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/json_writer.h"
#include "stager/bundle/confinement.h"
#include "stager/bundle/record.h"

// The parts of a bundle that tell how the command was confined.
namespace stage::bundle {

// The names of controls, by the dimension that they confine.
using Mechanisms = std::map<std::string_view, std::vector<std::string_view>>;

Mechanisms planned_mechanisms(const sandbox::Plan& plan);
// Writes an object with the dimension's mechanisms and `level`, which is "unsupported" if there are none.
void write_enforcement(JsonWriter& json, const Mechanisms& mechanisms, std::string_view dimension,
                       std::string_view level);

// Returns the run's traffic, or nullopt with `--net host`, where it is not observed.
std::optional<sandbox::Traffic> observed_traffic(const Confinement& confinement, const RunRecord& record);

// Writes `isolation`, `kind` and `name` into the JSON object that is open.
void write_executor_keys(JsonWriter& json, const sandbox::Plan& plan);
// Writes `environment`, `network`, `resources`, `executor_plan`, `executor_observations` and `safety` into the JSON
// object that is open.
void write_sandbox_sections(JsonWriter& json, const Confinement& confinement, const RunRecord& record);

}  // namespace stage::bundle
