#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "control/client.h"

namespace stage::control {

// What a verb that only reads wants to know about a stage's server. The verb goes on even if no answer comes.
struct Glance {
  std::optional<std::string> mount_point;  // nothing if the stage is not mounted
  std::optional<ServerInfo> server;        // not set if the stage is not mounted, or its server did not answer
  std::optional<Error> problem;            // why the server did not answer
};

enum class Counters { as_saved, flushed };
Glance glance_at(const store::Stage& stage, Counters counters = Counters::as_saved);

// Deals with a server that does not answer: sends it SIGCONT, and if that does not help, kills it and unmounts its
// views. Returns true if the server still lives.
bool revive_or_kill_server(const store::Stage& stage);

}  // namespace stage::control
