#include "control/unmounting.h"

#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/waiting.h"
#include "control/glance.h"

namespace stage::control {

std::optional<BusyView> try_unmount(Client& server, bool force) {
  // A sandbox that is being built, or a program that looks at every mount, uses the view only for a moment. So we try
  // for half a second, unless we can see a process or a run that stays in it.
  constexpr int kMostTries = 25;
  constexpr auto kBetweenTries = std::chrono::milliseconds(20);
  for (int tries = 1;; ++tries) {
    try {
      server.unmount(force);
      return std::nullopt;
    } catch (const Error& error) {
      if (error.cause() != EBUSY) throw;
    }
    BusyView busy{.server = server.info()};
    busy.users = users_of(busy.server.mount_point);
    if (tries == kMostTries || (tries > 2 && (!busy.users.empty() || busy.server.runs > 0))) return busy;
    std::this_thread::sleep_for(kBetweenTries);
  }
}

bool is_stalled(const store::Stage& stage) {
  const auto problem = glance_at(stage).problem;
  return problem && problem->cause() == kStalled;
}

}  // namespace stage::control
