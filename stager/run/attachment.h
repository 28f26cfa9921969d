#pragma once

#include "control/client.h"
#include "stager/run/request.h"

namespace stage::run {

// A run's connection to the server of its stage. The server stays at least as long as the connection does.
struct Attachment {
  control::Client client;
  control::ServerInfo server;
  bool joined = false;  // another run, or a mount, started the server
};

// Starts the server, or joins it if the request may and wants the same view. It forks, so call it before starting a
// thread or opening the catalogue. A refusal to join is an Error with cause EBUSY.
Attachment attach(const store::Stage& stage, const RunRequest& request);

}  // namespace stage::run
