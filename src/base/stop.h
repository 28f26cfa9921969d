#pragma once

#include <poll.h>

#include <array>

#include "base/error.h"
#include "base/wakeup.h"

namespace stage {

// A flag that tells any number of waiting threads to stop. Once it is raised it stays raised.
class Stop {
 public:
  void raise() const { event_.signal(); }
  int fd() const { return event_.fd(); }

  // Waits for `events` or an error on `watched`. Returns false if the flag is raised or the timeout passes.
  bool wait_for(int watched, short events, int timeout_ms = -1) const {
    std::array<pollfd, 2> waits{{{watched, events, 0}, {fd(), POLLIN, 0}}};
    const int ready = retry_interrupted([&] { return poll(waits.data(), waits.size(), timeout_ms); });
    return ready > 0 && waits[1].revents == 0;
  }

 private:
  Wakeup event_;  // never cleared
};

}  // namespace stage
