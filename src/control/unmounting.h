#pragma once

#include <optional>
#include <vector>

#include "control/client.h"
#include "control/users.h"
#include "store/stage.h"

namespace stage::control {

struct BusyView {
  ServerInfo server;
  std::vector<User> users;  // the processes that we are allowed to see, which may be none
};

// Asks the server to unmount. Returns nothing once it has, and otherwise who keeps the view busy.
std::optional<BusyView> try_unmount(Client& server, bool force);
// Whether the stage has a server that is stopped or does not answer.
bool is_stalled(const store::Stage& stage);

}  // namespace stage::control
