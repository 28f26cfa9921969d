#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "base/error.h"
#include "base/fd.h"

namespace stage::sandbox {

// Ends the waiting of any number of threads.
class Stop {
 public:
  // It cannot fail: the counter is far from its limit.
  void raise() const { (void)eventfd_write(event_.get(), 1); }
  int fd() const { return event_.get(); }

  // Waits for `events` or a fault on `watched`. False once raised, and after the timeout.
  bool wait_for(int watched, short events, int timeout_ms = -1) const {
    std::array<pollfd, 2> waits{{{watched, events, 0}, {fd(), POLLIN, 0}}};
    const int ready = retry_interrupted([&] { return poll(waits.data(), waits.size(), timeout_ms); });
    return ready > 0 && waits[1].revents == 0;
  }

 private:
  Fd event_{check(eventfd(0, EFD_CLOEXEC), "create an event")};
};

}  // namespace stage::sandbox
