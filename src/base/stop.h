#pragma once

#include <poll.h>

#include <array>

#include "base/error.h"
#include "base/wakeup.h"

namespace stage {

// Ends the waiting of any number of threads.
class Stop {
 public:
  void raise() const { event_.signal(); }
  int fd() const { return event_.fd(); }

  // Waits for `events` or a fault on `watched`. False once raised, and after the timeout.
  bool wait_for(int watched, short events, int timeout_ms = -1) const {
    std::array<pollfd, 2> waits{{{watched, events, 0}, {fd(), POLLIN, 0}}};
    const int ready = retry_interrupted([&] { return poll(waits.data(), waits.size(), timeout_ms); });
    return ready > 0 && waits[1].revents == 0;
  }

 private:
  Wakeup event_;  // never cleared
};

}  // namespace stage
