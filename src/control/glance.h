#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "control/client.h"

namespace stage::control {

// What a verb that only reads wants of a stage's server. It does not depend on an answer.
struct Glance {
  std::optional<std::string> mount_point;  // nothing if the stage is not mounted
  std::optional<ServerInfo> server;        // nothing if it did not answer either
  std::optional<Error> problem;            // why not
};

enum class Counters { as_saved, flushed };
Glance glance_at(const store::Stage& stage, Counters counters = Counters::as_saved);

// For a server that does not answer: lets it go on if it is stopped, and else kills it and clears its views away.
// True if it still lives.
bool revive_or_kill_server(const store::Stage& stage);

}  // namespace stage::control
